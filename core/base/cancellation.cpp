#include "base/cancellation.hpp"

#include <utility>

#include "anygpu/error.hpp"

namespace anygpu::detail {
namespace {

thread_local const std::function<bool()>* question = nullptr;

}  // namespace

CancellationScope::CancellationScope(const std::function<bool()>& should_stop)
    : outer_(std::exchange(question, &should_stop)) {}

CancellationScope::~CancellationScope() { question = outer_; }

void check_cancelled() {
  if (question && *question && (*question)()) throw CancelledError("the run was cancelled");
}

}  // namespace anygpu::detail

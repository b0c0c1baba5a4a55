#include "profile/span.hpp"

#include <utility>

#include "profile/recorder.hpp"

namespace anygpu::detail {
namespace {

thread_local Recorder* active = nullptr;

}  // namespace

Span::Span(Activity activity, std::string_view name) : recorder_(active), activity_(activity) {
  if (recorder_) recorder_->open_span(name);
}

Span::~Span() {
  if (recorder_) recorder_->close_span(activity_);
}

RecorderScope::RecorderScope(Recorder* recorder) : previous_(std::exchange(active, recorder)) {}

RecorderScope::~RecorderScope() { active = previous_; }

Recorder* active_recorder() { return active; }

void note_allocated(const Buffer& buffer) {
  if (active) active->note_memory(buffer, true);
}

void note_freed(const Buffer& buffer) {
  if (active) active->note_memory(buffer, false);
}

}  // namespace anygpu::detail

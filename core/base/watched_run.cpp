#include "base/watched_run.hpp"

#include <utility>

#include "anygpu/error.hpp"

namespace anygpu::detail {
namespace {

thread_local WatchedRun* watched = nullptr;

}  // namespace

WatchedRun::WatchedRun(const RunOptions& options) : options_(options), outer_(std::exchange(watched, this)) {}

WatchedRun::~WatchedRun() { watched = outer_; }

void check_cancelled() {
  if (watched && watched->options_.should_stop && watched->options_.should_stop())
    throw CancelledError("the run was cancelled");
}

bool is_progress_watched() { return watched && watched->options_.on_progress; }

void report_kernels(std::size_t found, std::size_t built) {
  if (!is_progress_watched() || found + built == 0) return;
  watched->options_.on_progress(watched->kernels_built_ += built, watched->kernels_found_ += found);
}

}  // namespace anygpu::detail

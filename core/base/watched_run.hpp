#pragma once

#include "anygpu/types/session.hpp"

namespace anygpu::detail {

/// While it lives, the functions below call its options' callbacks, on this thread alone.
class WatchedRun {
 public:
  explicit WatchedRun(const RunOptions& options);
  WatchedRun(const WatchedRun&) = delete;
  WatchedRun& operator=(const WatchedRun&) = delete;
  ~WatchedRun();

 private:
  friend void check_cancelled();
  friend bool is_progress_watched();
  friend void report_kernels(std::size_t found, std::size_t built);

  const RunOptions& options_;
  WatchedRun* outer_;
  std::size_t kernels_found_ = 0;
  std::size_t kernels_built_ = 0;
};

/// Throws CancelledError. Work that was submitted to a device still runs to its end.
void check_cancelled();

bool is_progress_watched();
/// Adds to the count of the kernels that the run must build, and to that of those which it has built.
void report_kernels(std::size_t found, std::size_t built);

}  // namespace anygpu::detail

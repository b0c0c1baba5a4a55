#pragma once

#include <functional>
#include <vector>

#include "base/shape.hpp"
#include "os/fork.hpp"
#include "os/processor.hpp"

namespace anygpu::detail {

/// Shares loops between the calling thread and its workers, which spin briefly before they sleep.
class ThreadPool {
 public:
  /// `threads` counts the caller; 0 takes one for each of `big_cores`, or if there are none, for each core
  /// that the process may use. The workers stay on the big cores unless they outnumber them.
  explicit ThreadPool(int threads, std::vector<int> big_cores = os::big_cores());
  ~ThreadPool();

  /// Calls `body` once for each of [0, count). If it throws, or the caller's run is cancelled, the rest is
  /// skipped and the exception passed on. Callers take turns.
  void run(Index count, const std::function<void(Index)>& body);

 private:
  class Crew;

  int threads_;
  std::vector<int> big_cores_;
  os::PerProcess<Crew> crew_;
};

}  // namespace anygpu::detail

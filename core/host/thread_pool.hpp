#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/shape.hpp"

namespace anygpu::detail {

/// Shares loops between the calling thread and its workers, which spin briefly before they sleep.
class ThreadPool {
 public:
  /// `threads` counts the caller; 0 takes one for each core that the process may use.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Calls `body` once for each of [0, count). If it throws, or the caller's run is cancelled, the rest is
  /// skipped and the exception passed on. Callers take turns.
  void run(Index count, const std::function<void(Index)>& body);

 private:
  void serve();
  void take_items();

  std::mutex turn_;
  const std::function<void(Index)>* body_ = nullptr;  ///< Null tells the workers to leave.
  Index count_ = 0;
  std::atomic<Index> next_ = 0;
  std::atomic<unsigned> round_ = 0;
  std::atomic<unsigned> busy_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> workers_;
};

}  // namespace anygpu::detail

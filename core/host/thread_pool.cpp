#include "host/thread_pool.hpp"

#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "base/watched_run.hpp"
#include "os/waiting.hpp"

namespace anygpu::detail {
namespace {

/// The gap between two kernels is far shorter than a sleep and a wake-up.
void await_change(const std::atomic<unsigned>& value, unsigned seen) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (value == seen && std::chrono::steady_clock::now() < deadline) {
  }
  os::wait_for_change(value, seen);
}

/// Only the caller's thread has anyone to ask.
void run_item(const std::function<void(Index)>& body, Index item) {
  if (item % 16 == 15) check_cancelled();
  body(item);
}

}  // namespace

/// The workers of one process.
class ThreadPool::Crew {
 public:
  Crew(int threads, const std::vector<int>& big_cores);
  ~Crew();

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
  std::vector<std::thread> workers_;
};

ThreadPool::Crew::Crew(int threads, const std::vector<int>& big_cores) {
  const auto big = static_cast<int>(big_cores.size());
  const int count = threads > 0 ? threads : big > 0 ? big : os::usable_cores();
  workers_.reserve(count);
  try {
    for (int i = 1; i < count; ++i) {
      workers_.emplace_back([this, big_cores, fits = count <= big] {
        if (fits) os::stay_on_cores(big_cores);
        serve();
      });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
}

ThreadPool::Crew::~Crew() {
  body_ = nullptr;
  ++round_;
  os::wake_waiters(round_);
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::Crew::serve() {
  for (unsigned round = 0;; ++round) {
    await_change(round_, round);
    if (!body_) return;
    take_items();
    if (--busy_ == 0) os::wake_waiters(busy_);
  }
}

void ThreadPool::Crew::take_items() {
  // Shares shrink as the work runs out: neighbouring items stay on one core, and all cores end together.
  const Index parts = 2 * (std::ssize(workers_) + 1);
  for (Index begin = next_; begin < count_;) {
    const Index end = begin + ceil_div(count_ - begin, parts);
    if (!next_.compare_exchange_weak(begin, end)) continue;
    try {
      for (; begin < end && !has_failed_.load(std::memory_order_relaxed); ++begin) run_item(*body_, begin);
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }
}

void ThreadPool::Crew::run(Index count, const std::function<void(Index)>& body) {
  if (workers_.empty() || count == 1) {
    for (Index item = 0; item < count; ++item) run_item(body, item);
    return;
  }
  const std::scoped_lock lock(turn_);
  body_ = &body;
  count_ = count;
  next_ = 0;
  has_failed_ = false;
  busy_ = static_cast<unsigned>(workers_.size());
  ++round_;
  os::wake_waiters(round_);
  take_items();
  for (unsigned busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
  if (has_failed_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

ThreadPool::ThreadPool(int threads, std::vector<int> big_cores)
    : threads_(threads), big_cores_(std::move(big_cores)) {
  crew_.get(threads_, big_cores_);
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(Index count, const std::function<void(Index)>& body) {
  crew_.get(threads_, big_cores_).run(count, body);
}

}  // namespace anygpu::detail

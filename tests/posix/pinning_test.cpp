#include <sched.h>

#include <atomic>
#include <thread>

#include "../support.hpp"
#include "host/thread_pool.hpp"

namespace anygpu::detail {
namespace {

/// How many cores a worker may run on. One real core plays all the big ones.
int cores_of_a_worker(int threads, std::size_t big_count) {
  ThreadPool pool(threads, std::vector(big_count, sched_getcpu()));
  std::atomic<int> found = 0;
  pool.run(2, [&, caller = std::this_thread::get_id()](Index) {
    if (std::this_thread::get_id() == caller) return found.wait(0);
    found = os::usable_cores();
    found.notify_all();
  });
  return found;
}

TEST(ThreadPool, WorkersStayOnTheBigCoresUnlessTheyOutnumberThem) {
  const int all = os::usable_cores();
  if (all == 1) GTEST_SKIP() << "this needs two cores";
  EXPECT_EQ(cores_of_a_worker(0, 2), 1);
  EXPECT_EQ(cores_of_a_worker(3, 2), all);
  EXPECT_EQ(os::usable_cores(), all) << "the caller's thread is the app's";
}

}  // namespace
}  // namespace anygpu::detail

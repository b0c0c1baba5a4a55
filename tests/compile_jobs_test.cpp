#include "device/compile_jobs.hpp"

#include <latch>
#include <thread>

#include "base/watched_run.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

TEST(CompileThreads, WorkSideBySideAndReportOnTheCallersThread) {
  std::latch all_begun(3);
  const std::vector<CompileJob> jobs(3, {2, [&] { all_begun.arrive_and_wait(); }});
  std::pair<std::size_t, std::size_t> last;
  const RunOptions options{.on_progress = [&, caller = std::this_thread::get_id()](auto built, auto total) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    last = {built, total};
  }};
  const WatchedRun watched(options);
  report_kernels(6, 0);
  run_compile_jobs(jobs, 3);
  EXPECT_EQ(last, std::pair(std::size_t{6}, std::size_t{6}));
}

TEST(CompileThreads, StartNoMoreAfterACancellationOrAFailure) {
  std::atomic<int> begun = 0;
  const std::vector<CompileJob> counting(10, {1, [&] { ++begun; }});
  {
    const RunOptions options{[&] { return begun == 2; }};
    const WatchedRun watched(options);
    EXPECT_THROW(run_compile_jobs(counting, 1), CancelledError);
    EXPECT_EQ(begun.exchange(0), 2);
  }
  const std::vector<CompileJob> failing(100, {1, [&] { throw DeviceError(std::to_string(++begun)); }});
  EXPECT_THROW(run_compile_jobs(failing, 4), DeviceError);
  EXPECT_LE(begun, 4);
}

}  // namespace
}  // namespace anygpu::detail

#include "device/compile_jobs.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "base/span.hpp"
#include "base/watched_run.hpp"
#include "os/processor.hpp"

namespace anygpu::detail {

std::size_t compile_threads() {
  constexpr int most = 8;  // Bounds the memory that the driver's compilers take together.
  // A profile hears only of its own thread.
  return active_listener() ? 1 : std::min(os::usable_cores(), most);
}

void run_compile_jobs(std::span<const CompileJob> jobs, std::size_t threads) {
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> unreported = 0;
  const auto take_jobs = [&](const std::function<void()>& between) {
    try {
      for (std::size_t job = next++; job < jobs.size(); job = next++) {
        between();
        jobs[job].run();
        unreported += jobs[job].kernels;
      }
    } catch (...) {
      next = jobs.size();
      throw;
    }
  };
  // The future of an `async` waits for its thread when it is dropped.
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(threads, jobs.size()))
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, take_jobs, [] {}));
  take_jobs([&] {
    report_kernels(0, unreported.exchange(0));
    check_cancelled();
  });
  for (std::future<void>& helper : helpers) helper.get();
  report_kernels(0, unreported);
}

}  // namespace anygpu::detail

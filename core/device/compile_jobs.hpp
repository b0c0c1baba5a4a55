#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace anygpu::detail {

struct CompileJob {
  std::size_t kernels;
  std::function<void()> run;
};

/// How many jobs may run at once.
std::size_t compile_threads();

/// Runs the jobs on so many threads, of which this is one, and reports the kernels as built. After a failure
/// or a cancellation it starts no more, and waits for those under way.
void run_compile_jobs(std::span<const CompileJob> jobs, std::size_t threads);

}  // namespace anygpu::detail

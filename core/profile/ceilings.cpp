#include "profile/ceilings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "device/kernel_cache.hpp"
#include "host/products.hpp"
#include "host/thread_pool.hpp"
#include "select/launch_builder.hpp"
#include "select/loop_budget.hpp"

namespace anygpu::detail {
namespace {

/// Raise it when a measurement changes, so that cached ones are not used.
constexpr int method_version = 1;

template <class Action>
double seconds_of(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The least of many tries, since whatever else the machine does can only add time. The first may compile.
template <class Action>
double least_seconds(Action action, double budget) {
  action();
  double least = seconds_of(action);
  for (double spent = least; spent < budget;) {
    const double seconds = seconds_of(action);
    least = std::min(least, seconds);
    spent += seconds;
  }
  return least;
}

/// Runs the steps `repeats` times in each submission, on arrays of zeros.
double least_seconds(Backend& backend, const Function& function, const std::vector<Step>& steps, int repeats,
                     double budget) {
  std::vector<BufferPtr> buffers;
  for (const Storage& storage : function.storages) {
    buffers.push_back(backend.allocate(padded_bytes(storage.bytes())));
    buffers.back()->write(0, std::vector<std::byte>(storage.bytes()));
  }
  std::vector<Command> commands;
  for (int i = 0; i < repeats; ++i) {
    for (const Step& step : steps) {
      Command& command = commands.emplace_back(&step.work);
      for (const StorageId storage : step.storages) command.ranges.push_back({buffers[storage].get(), 0});
    }
  }
  const RecordingPtr recording = backend.prepare(commands);
  return least_seconds([&] { backend.run(*recording); }, budget) / repeats;
}

double copy_seconds(Backend& backend, Index floats, int repeats) {
  Function function;
  const View from = function.allocate(DataType::float32, Layout::row_major({floats}));
  const View to = function.allocate(DataType::float32, from.layout);
  const std::vector<Step> steps = select(copy_instruction(from, to), function, {backend.capabilities()});
  return least_seconds(backend, function, steps, repeats, 0.2);
}

double sum_seconds(Backend& backend, Index floats) {
  constexpr Index length = 1024;
  Function function;
  const View rows = function.allocate(DataType::float32, Layout::row_major({floats / length, length}));
  const View sums = function.allocate(DataType::float32, Layout::row_major({floats / length}));
  const std::vector<Step> steps =
      select({Reduce{Fn::add}, {rows}, Epilogue::of_result(DataType::float32), sums}, function,
             {backend.capabilities()});
  return least_seconds(backend, function, steps, 1, 0.2);
}

struct Burst {
  double flops;
  double seconds;
};

Burst run_peak_kernel(Backend& backend, Index items, double budget) {
  constexpr Index steps = 256;
  constexpr Index rounds = 8;
  const Target target{backend.capabilities()};
  // A CPU core needs a dozen vectors in flight. Where work-items share the registers, so many would spill.
  const Index chains = target.tuning.is_one_core() ? 12 : 3;
  Function function;
  const View output = function.allocate(DataType::float32, Layout::row_major({items, target.tuning.lanes}));
  LaunchBuilder launch("peak", {Map{}, {}, Epilogue::of_result(DataType::float32), output}, function, target);
  launch.define("CHAINS", chains);
  launch.define("ROUNDS", rounds);
  launch.param("steps", steps);
  launch.float_param("factor", 0.999F);
  launch.float_param("term", 1);
  return {2.0 * static_cast<double>(output.count() * steps * rounds * chains),
          least_seconds(backend, function, {launch.finish(items, loop_budget::of_peak(steps))}, 1, budget)};
}

/// Devices differ a thousandfold, so the work grows until a launch lasts some milliseconds.
double kernel_flops(Backend& backend) {
  Index items = 256;
  while (items < Index{1} << 22 && run_peak_kernel(backend, items, 0).seconds < 0.002) items *= 4;
  const auto [flops, seconds] = run_peak_kernel(backend, items, 0.4);
  return flops / seconds;
}

/// The host's innermost GEMM loop, on operands that stay in the first-level cache.
double host_flops(const Capabilities& capabilities, int threads) {
  constexpr Index k = 4096;
  constexpr Index items = 512;
  const Index width = Index{capabilities.vector_lanes} * tuning_for(capabilities).tile_vectors;
  const std::vector<float> ones(k, 1);
  std::array<const float*, host::tile_rows> rows{};
  rows.fill(ones.data());
  ThreadPool pool(threads);
  const auto multiply = [&](Index) {
    std::vector<float> sums(host::tile_rows * width);
    host::products().float_tile({rows.data(), 1, k, ones.data(), 0, width, host::tile_rows, sums.data()});
  };
  return 2.0 * static_cast<double>(items * k * host::tile_rows * width) /
         least_seconds([&] { pool.run(items, multiply); }, 0.4);
}

Profile::Ceilings measure(Backend& backend, int threads) {
  const Capabilities& capabilities = backend.capabilities();
  const double flops =
      capabilities.takes_primitives ? host_flops(capabilities, threads) : kernel_flops(backend);
  // Larger than most last-level caches.
  const auto bytes = static_cast<Index>(std::min<std::uint64_t>(
      {64 << 20, capabilities.max_binding_bytes / 2, capabilities.info.max_buffer_bytes / 2}));
  // Some devices read much faster than they write, so the better of a copy and a sum counts.
  const double seconds = std::min(copy_seconds(backend, bytes / 4, 1) / 2, sum_seconds(backend, bytes / 4));
  return {.gflops = flops / 1e9,
          .gigabytes_per_second = static_cast<double>(bytes) / seconds / 1e9,
          .launch_us = copy_seconds(backend, 16, 100) * 1e6};
}

}  // namespace

Profile::Ceilings ceilings_of(Backend& backend, const DeviceOptions& options, bool remeasure) {
  const DeviceInfo& info = backend.capabilities().info;
  const KernelCache cache(options.cache_dir);
  const std::string key = fmt::format("ceilings {}\n{}\n{}\n{}\n{}", method_version, info.id, info.name,
                                      info.driver, info.id == "host" ? options.threads : 0);
  Profile::Ceilings ceilings;
  if (const auto saved = cache.load(key); !remeasure && saved && saved->size() == sizeof ceilings) {
    std::memcpy(&ceilings, saved->data(), sizeof ceilings);
    return ceilings;
  }
  ceilings = measure(backend, options.threads);
  cache.store(key, std::as_bytes(std::span(&ceilings, 1)));
  return ceilings;
}

void rate(Profile::Launch& launch, const Profile::Ceilings& ceilings) {
  const double arithmetic_ms = static_cast<double>(launch.flops) / ceilings.gflops / 1e6;
  const double bandwidth_ms = static_cast<double>(launch.bytes) / ceilings.gigabytes_per_second / 1e6;
  const double least_ms = std::max(arithmetic_ms, bandwidth_ms);
  launch.bound = ceilings.launch_us / 1e3 > least_ms ? "launch"
                 : arithmetic_ms > bandwidth_ms      ? "arithmetic"
                                                     : "bandwidth";
  launch.share = launch.median_ms > 0 ? least_ms / launch.median_ms : 0;
}

}  // namespace anygpu::detail

#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>

#include "compiler.hpp"
#include "replay.hpp"

namespace anygpu::detail::opencl {

/// Makes a device's replays, with the first extension that passes a check on that device.
class ReplaySource {
 public:
  ReplaySource(Backend& backend, const Compiler& compiler, std::filesystem::path cache_dir)
      : backend_(backend), compiler_(compiler), verdicts_(std::move(cache_dir)) {}

  /// Null if the device has no such extension, or fails to record these.
  std::unique_ptr<Replay> record(Dispatches dispatches, cl_command_queue queue);

  /// Makes no more, after one has failed to launch.
  void give_up() { has_given_up_ = true; }

 private:
  RecordFunction first_that_works() const;
  bool passes_check(std::string_view extension, const RecordFunction& record) const;

  Backend& backend_;
  const Compiler& compiler_;
  KernelCache verdicts_;
  std::once_flag once_;
  RecordFunction record_;
  std::atomic<bool> has_given_up_ = false;
};

}  // namespace anygpu::detail::opencl

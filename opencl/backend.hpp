#pragma once

#include "compiler.hpp"
#include "device/stream_pool.hpp"
#include "replay_source.hpp"
#include "timer.hpp"

namespace anygpu::detail::opencl {

class OpenClBackend final : public Backend {
 public:
  /// All its streams work in `apps_queue`, unless that is null.
  OpenClBackend(FoundDevice device, Owned<cl_context> context, Owned<cl_command_queue> apps_queue,
                const DeviceOptions& options);
  ~OpenClBackend() override;

  cl_context context() const { return context_.get(); }
  cl_command_queue apps_queue() const { return apps_queue_.get(); }

  const Capabilities& capabilities() const override { return device_.capabilities; }
  BufferPtr allocate(std::size_t bytes) override;
  BufferPtr import_pages(std::span<std::byte> pages, Loan loan) override;
  void compile(std::span<const Launch* const> launches) override;
  RecordingPtr prepare(std::span<const Command> commands) override;
  RecordingPtr prepare_timed(std::span<const Command> commands) override;
  StreamPtr open_stream() override;

 private:
  FoundDevice device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> apps_queue_;
  ProfilingQueue profiling_queue_;
  Compiler compiler_;
  ReplaySource replay_source_;
  StreamPool streams_;
};

}  // namespace anygpu::detail::opencl

#include <algorithm>

#include "device/drivers.hpp"
#include "priority.hpp"
#include "recording.hpp"
#include "timer.hpp"

namespace anygpu::detail::opencl {
namespace {

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(FoundDevice device, const DeviceOptions& options)
      : device_(std::move(device)),
        context_(open_context(device_, options.low_priority)),
        queue_(open_queue(context_.get(), device_, options.low_priority)),
        compiler_(context_.get(), device_, options.cache_dir) {}
  ~OpenClBackend() override { forget_clblast_programs(); }

  const Capabilities& capabilities() const override { return device_.capabilities; }

  BufferPtr allocate(std::size_t bytes) override {
    return std::make_shared<OpenClBuffer>(shared_from_this(), context_.get(), queue_.get(), bytes);
  }

  std::unique_ptr<Recording> prepare(std::span<const Command> commands) override {
    return std::make_unique<OpenClRecording>(queue_.get(), compiler_, commands);
  }

  std::unique_ptr<Recording> prepare_timed(std::span<const Command> commands) override {
    // CLBlast gives an event only for the last of its kernels.
    const auto is_launch = [](const Command& command) {
      return std::holds_alternative<Launch>(*command.work);
    };
    cl_command_queue profiling = profiling_queue_.get(context_.get(), device_.handle);
    if (!profiling || !std::ranges::all_of(commands, is_launch)) return Backend::prepare_timed(commands);
    return std::make_unique<OpenClRecording>(queue_.get(), compiler_, commands, profiling);
  }

  void finish() override { check(cl().Finish(queue_.get()), "finish its work"); }

 private:
  FoundDevice device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  ProfilingQueue profiling_queue_;
  Compiler compiler_;
};

}  // namespace

BackendPtr open_device(std::size_t index, const DeviceOptions& options) {
  return std::make_shared<OpenClBackend>(device_at(find_devices(), "opencl", index), options);
}

}  // namespace anygpu::detail::opencl

#include <algorithm>

#include "device/drivers.hpp"
#include "device/stream_pool.hpp"
#include "os/fork.hpp"
#include "priority.hpp"
#include "recording.hpp"
#include "stream.hpp"
#include "timer.hpp"

namespace anygpu::detail::opencl {
namespace {

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(FoundDevice device, const DeviceOptions& options)
      : device_(std::move(device)),
        context_(open_context(device_, options.low_priority)),
        compiler_(context_.get(), device_, options.cache_dir),
        replay_source_(*this, compiler_, options.cache_dir),
        streams_([this, low_priority = options.low_priority] {
          return std::make_unique<OpenClStream>(open_queue(context_.get(), device_, low_priority),
                                                most_submissions_in_flight(device_.capabilities));
        }) {
    streams_.lend();  // A device that can make no queue should fail to open.
  }
  ~OpenClBackend() override { forget_clblast_programs(); }

  const Capabilities& capabilities() const override { return device_.capabilities; }

  BufferPtr allocate(std::size_t bytes) override {
    return os::make_process_bound<OpenClBuffer>(shared_from_this(), context_.get(), bytes);
  }

  RecordingPtr prepare(std::span<const Command> commands) override {
    require_own_process();
    return os::make_process_bound<OpenClRecording>(compiler_, replay_source_, commands);
  }

  RecordingPtr prepare_timed(std::span<const Command> commands) override {
    // CLBlast gives an event only for the last of its kernels.
    const auto is_launch = [](const Command& command) {
      return std::holds_alternative<Launch>(*command.work);
    };
    cl_command_queue profiling = profiling_queue_.get(context_.get(), device_.handle);
    if (!profiling || !std::ranges::all_of(commands, is_launch)) return Backend::prepare_timed(commands);
    return os::make_process_bound<OpenClRecording>(compiler_, replay_source_, commands, profiling);
  }

  StreamPtr open_stream() override {
    require_own_process();
    return streams_.lend();
  }

 private:
  FoundDevice device_;
  Owned<cl_context> context_;
  ProfilingQueue profiling_queue_;
  Compiler compiler_;
  ReplaySource replay_source_;
  StreamPool streams_;
};

}  // namespace

BackendPtr open_device(std::size_t index, const DeviceOptions& options) {
  return os::make_process_bound<OpenClBackend>(device_at(find_devices(), "opencl", index), options);
}

}  // namespace anygpu::detail::opencl

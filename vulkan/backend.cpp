#include "device/drivers.hpp"
#include "device/stream_pool.hpp"
#include "os/fork.hpp"
#include "recording.hpp"
#include "stream.hpp"

namespace anygpu::detail::vulkan {
namespace {

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(std::size_t index, const DeviceOptions& options)
      : context_(index, options.low_priority), pipelines_(context_, options.cache_dir) {}

  const Capabilities& capabilities() const override { return context_.found().capabilities; }

  BufferPtr allocate(std::size_t bytes) override {
    return guarded(
        [&] { return os::make_process_bound<VulkanBuffer>(shared_from_this(), allocator_, bytes); });
  }

  RecordingPtr prepare(std::span<const Command> commands) override { return record(commands, false); }

  RecordingPtr prepare_timed(std::span<const Command> commands) override {
    const bool has_timestamps = guarded([&] { return timestamp_bits(context_) > 0; });
    return has_timestamps ? record(commands, true) : Backend::prepare_timed(commands);
  }

  StreamPtr open_stream() override {
    return guarded([&] { return streams_.lend(); });
  }

 private:
  RecordingPtr record(std::span<const Command> commands, bool timed) {
    return guarded([&] {
      return os::make_process_bound<VulkanRecording>(*this, context_, pipelines_, commands, timed);
    });
  }

  Context context_;
  Pipelines pipelines_;
  Allocator allocator_{context_};
  StreamPool streams_{[this] { return std::make_unique<VulkanStream>(allocator_, context_.next_queue()); }};
};

}  // namespace

BackendPtr open_device(std::size_t index, const DeviceOptions& options) {
  return guarded([&] { return os::make_process_bound<VulkanBackend>(index, options); });
}

}  // namespace anygpu::detail::vulkan

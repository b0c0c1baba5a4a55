#pragma once

#include <mutex>
#include <vector>

#include "features.hpp"

namespace anygpu::detail::vulkan {

/// An instance and its usable devices, GPUs first. Throws DeviceError if there are none.
struct Instance {
  Instance();

  vk::raii::Context loader;
  bool has_labels;
  vk::raii::Instance instance;
  std::vector<FoundDevice> devices;
};

/// An open device and its one compute queue.
class Context {
 public:
  Context(std::size_t index, bool low_priority);

  const FoundDevice& found() const { return found_; }
  const vk::raii::Device& device() const { return device_; }

  bool has_labels() const { return instance_.has_labels; }
  /// Names an object for debuggers and vendors' profilers.
  template <class Handle>
  void set_name(Handle handle, const std::string& name) const {
    if (!has_labels()) return;
    device_.setDebugUtilsObjectNameEXT(
        {.objectType = Handle::objectType,
         .objectHandle = reinterpret_cast<std::uint64_t>(static_cast<typename Handle::CType>(handle)),
         .pObjectName = name.c_str()});
  }

  void submit(vk::CommandBuffer commands);
  void wait();

 private:
  Instance instance_;
  const FoundDevice& found_;
  vk::raii::Device device_;
  vk::raii::Queue queue_;
  std::mutex queue_mutex_;
};

/// A command buffer with a pool of its own, so that threads need not share one. It starts out recording.
class CommandList {
 public:
  explicit CommandList(Context& context);

  const vk::raii::CommandBuffer* operator->() const { return &commands_; }

  /// Makes all earlier writes visible to all later work and to the host.
  void barrier() const;
  /// Brackets commands for debuggers and vendors' profilers.
  void begin_label(const std::string& label) const;
  void end_label() const;
  void submit() const { context_.submit(*commands_); }

 private:
  Context& context_;
  vk::raii::CommandPool pool_;
  vk::raii::CommandBuffer commands_;
};

}  // namespace anygpu::detail::vulkan

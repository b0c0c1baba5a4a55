#pragma once

#include <mutex>
#include <vector>

#include "api.hpp"
#include "device/capabilities.hpp"

namespace anygpu::detail::vulkan {

struct FoundDevice {
  vk::raii::PhysicalDevice physical;
  std::uint32_t queue_family;
  Capabilities capabilities;
};

/// An instance and its usable devices, GPUs first. Throws DeviceError if there are none.
struct Instance {
  Instance();

  vk::raii::Context loader;
  vk::raii::Instance instance;
  std::vector<FoundDevice> devices;
};

/// An open device and its one compute queue.
class Context {
 public:
  explicit Context(std::size_t index);

  const FoundDevice& found() const { return found_; }
  const vk::raii::Device& device() const { return device_; }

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
  void submit() const { context_.submit(*commands_); }

 private:
  Context& context_;
  vk::raii::CommandPool pool_;
  vk::raii::CommandBuffer commands_;
};

}  // namespace anygpu::detail::vulkan

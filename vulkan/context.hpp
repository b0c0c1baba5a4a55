#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "device/backend.hpp"
#include "features.hpp"

namespace anygpu::detail::vulkan {

/// An instance and its usable devices, GPUs first. Throws DeviceError if there are none.
struct Instance {
  Instance();

  struct InUse : Pinned {
    InUse() { driver_use.begin(); }
    ~InUse() override { driver_use.end(); }
  } in_use;
  vk::raii::Context loader;
  bool has_labels;
  vk::raii::Instance instance;
  std::vector<FoundDevice> devices;
};

/// A queue that streams may have to share.
class Queue {
 public:
  explicit Queue(vk::raii::Queue queue) : queue_(std::move(queue)) {}

  void submit(std::span<const vk::CommandBuffer> commands, vk::Fence fence);

 private:
  vk::raii::Queue queue_;
  std::mutex mutex_;
};

/// An open device and its compute queues.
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

  /// Each in turn, so that streams share one only if the device has too few.
  Queue& next_queue() { return queues_[turn_++ % queues_.size()]; }

 private:
  Instance instance_;
  const FoundDevice& found_;
  vk::raii::Device device_;
  std::deque<Queue> queues_;
  std::atomic<std::size_t> turn_ = 0;
};

/// A command buffer with a pool of its own, so that threads need not share one. It starts out recording.
class CommandList {
 public:
  explicit CommandList(const Context& context);

  const vk::raii::CommandBuffer* operator->() const { return &commands_; }
  vk::CommandBuffer handle() const { return *commands_; }

  /// Forgets the commands, and starts recording again.
  void restart();
  /// Makes all earlier writes visible to all later work and to the host.
  void barrier() const;
  /// Brackets commands for debuggers and vendors' profilers.
  void begin_label(const std::string& label) const;
  void end_label() const;

 private:
  const Context& context_;
  vk::raii::CommandPool pool_;
  vk::raii::CommandBuffer commands_;
};

}  // namespace anygpu::detail::vulkan

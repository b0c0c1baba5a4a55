#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "anygpu/types/vulkan.hpp"
#include "device/backend.hpp"
#include "features.hpp"

namespace anygpu::detail::vulkan {

using anygpu::vulkan::Handles;

/// Gives a handle of the app's back undestroyed.
template <class Handle>
class MaybeOwned : public Handle {
 public:
  MaybeOwned(Handle handle, bool is_owned) : Handle(std::move(handle)), is_owned_(is_owned) {}
  MaybeOwned(const MaybeOwned&) = delete;
  MaybeOwned& operator=(const MaybeOwned&) = delete;
  ~MaybeOwned() {
    if (!is_owned_) this->release();
  }

 private:
  bool is_owned_;
};

/// An instance and its usable devices, GPUs first. Throws DeviceError if there are none.
struct Instance {
  Instance();
  /// With the app's one device.
  explicit Instance(const Handles& apps);

  struct InUse : Pinned {
    InUse() { driver_use.begin(); }
    ~InUse() override { driver_use.end(); }
  } in_use;
  vk::raii::Context loader;
  bool has_labels;
  MaybeOwned<vk::raii::Instance> instance;
  std::vector<FoundDevice> devices;
};

/// A queue that streams may have to share.
class Queue {
 public:
  /// `opening` starts each submission, unless it is null.
  Queue(vk::raii::Queue queue, vk::CommandBuffer opening) : queue_(std::move(queue)), opening_(opening) {}

  /// `rest` has all but the commands.
  void submit(std::vector<vk::CommandBuffer> commands, vk::Fence fence, vk::SubmitInfo rest = {});

 private:
  vk::raii::Queue queue_;
  vk::CommandBuffer opening_;
  std::mutex mutex_;
};

class CommandList;

/// An open device and its compute queues.
class Context {
 public:
  Context(std::size_t index, bool low_priority);
  explicit Context(const Handles& apps);
  ~Context();

  bool is_adopted() const { return full_barrier_ != nullptr; }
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
  MaybeOwned<vk::raii::Device> device_;
  /// Orders what is submitted to the app's queue after all the app's own work there.
  std::unique_ptr<CommandList> full_barrier_;
  std::deque<Queue> queues_;
  std::atomic<std::size_t> turn_ = 0;
};

/// A command buffer with a pool of its own, so that threads need not share one. It starts out recording.
class CommandList {
 public:
  /// If it `may_overlap`, it can be submitted again before it has ended.
  explicit CommandList(const Context& context, bool may_overlap = false);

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

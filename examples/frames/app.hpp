#pragma once

#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#define VULKAN_HPP_NO_STRUCT_SETTERS
#define VULKAN_HPP_NO_CONSTRUCTORS
#include <anygpu/vulkan.hpp>
#include <deque>
#include <functional>
#include <span>
#include <vulkan/vulkan_raii.hpp>

/// The Vulkan that an app has anyway. Only `handles` is for anygpu.
class App {
 public:
  using Commands = vk::raii::CommandBuffer;

  struct Buffer {
    vk::raii::Buffer buffer;
    vk::raii::DeviceMemory memory;
    vk::DeviceSize size;
  };

  App();
  App(const App&) = delete;
  App& operator=(const App&) = delete;

  anygpu::vulkan::Handles handles() const;
  const vk::raii::Device& device() const { return device_; }

  /// These last as long as the app.
  const Buffer& new_buffer(vk::DeviceSize size, vk::MemoryPropertyFlags properties);
  vk::Semaphore new_semaphore(vk::SemaphoreType type = vk::SemaphoreType::eBinary);

  /// Records a shader that works from one buffer to another, on so many items.
  void dispatch(const Commands& commands, std::span<const std::uint32_t> spirv, const Buffer& from,
                const Buffer& to, std::uint32_t items);
  /// Makes the writes so far visible to later commands and to the host.
  static void barrier(const Commands& commands);
  /// Either semaphore may be null.
  void submit(vk::Semaphore wait, const std::function<void(const Commands&)>& record, vk::Semaphore signal);

 private:
  vk::raii::Context loader_;
  vk::raii::Instance instance_;
  vk::raii::PhysicalDevice physical_;
  float priority_ = 1;
  vk::DeviceQueueCreateInfo queue_info_;
  vk::PhysicalDeviceVulkan12Features features_{.timelineSemaphore = VK_TRUE};
  vk::DeviceCreateInfo device_info_{
      .pNext = &features_, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info_};
  vk::raii::Device device_;
  vk::raii::Queue queue_;
  vk::raii::CommandPool command_pool_;
  vk::raii::DescriptorSetLayout set_layout_;
  vk::raii::PipelineLayout layout_;
  std::deque<Buffer> buffers_;
  std::deque<vk::raii::Semaphore> semaphores_;
  std::deque<vk::raii::DescriptorPool> descriptor_pools_;
  std::deque<vk::raii::Pipeline> pipelines_;
  std::deque<Commands> submitted_;
};

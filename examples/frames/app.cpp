#include "app.hpp"

#include <algorithm>

namespace {

constexpr vk::ApplicationInfo application{.apiVersion = VK_API_VERSION_1_2};
constexpr auto storage = vk::DescriptorType::eStorageBuffer;
constexpr std::array<vk::DescriptorSetLayoutBinding, 2> two_buffers{
    {{0, storage, 1, vk::ShaderStageFlagBits::eCompute}, {1, storage, 1, vk::ShaderStageFlagBits::eCompute}}};

std::uint32_t compute_family(const vk::raii::PhysicalDevice& physical) {
  const auto families = physical.getQueueFamilyProperties();
  const auto computes = [](const auto& family) {
    return !!(family.queueFlags & vk::QueueFlagBits::eCompute);
  };
  return std::ranges::find_if(families, computes) - families.begin();
}

}  // namespace

App::App()
    : instance_(loader_, {.pApplicationInfo = &application}),
      physical_(std::move(vk::raii::PhysicalDevices(instance_).at(0))),
      queue_info_{
          .queueFamilyIndex = compute_family(physical_), .queueCount = 1, .pQueuePriorities = &priority_},
      device_(physical_, device_info_),
      queue_(device_, queue_info_.queueFamilyIndex, 0),
      command_pool_(device_, {.queueFamilyIndex = queue_info_.queueFamilyIndex}),
      set_layout_(device_, {.bindingCount = two_buffers.size(), .pBindings = two_buffers.data()}),
      layout_(device_, {.setLayoutCount = 1, .pSetLayouts = &*set_layout_}) {}

anygpu::vulkan::Handles App::handles() const {
  return {.instance = *instance_,
          .physical_device = *physical_,
          .device = *device_,
          .create_info = &static_cast<const VkDeviceCreateInfo&>(device_info_),
          .queue_family = queue_info_.queueFamilyIndex,
          .queue = *queue_};
}

const App::Buffer& App::new_buffer(vk::DeviceSize size, vk::MemoryPropertyFlags properties) {
  vk::raii::Buffer buffer(device_,
                          {.size = size, .usage = vk::BufferUsageFlags(anygpu::vulkan::buffer_usage)});
  const vk::MemoryRequirements needs = buffer.getMemoryRequirements();
  const auto types = physical_.getMemoryProperties().memoryTypes;
  std::uint32_t type = 0;
  while ((needs.memoryTypeBits >> type & 1) == 0 || (types.at(type).propertyFlags & properties) != properties)
    ++type;
  vk::raii::DeviceMemory memory(device_, {.allocationSize = needs.size, .memoryTypeIndex = type});
  buffer.bindMemory(*memory, 0);
  buffers_.push_back({std::move(buffer), std::move(memory), size});
  return buffers_.back();
}

vk::Semaphore App::new_semaphore(vk::SemaphoreType type) {
  const vk::SemaphoreTypeCreateInfo kind{.semaphoreType = type};
  return *semaphores_.emplace_back(device_, vk::SemaphoreCreateInfo{.pNext = &kind});
}

void App::dispatch(const Commands& commands, std::span<const std::uint32_t> spirv, const Buffer& from,
                   const Buffer& to, std::uint32_t items) {
  constexpr std::uint32_t group_size = 64;
  const vk::raii::ShaderModule module(device_, {.codeSize = spirv.size_bytes(), .pCode = spirv.data()});
  pipelines_.emplace_back(
      device_, nullptr,
      vk::ComputePipelineCreateInfo{
          .stage = {.stage = vk::ShaderStageFlagBits::eCompute, .module = *module, .pName = "main"},
          .layout = *layout_});
  const vk::DescriptorPoolSize room{storage, two_buffers.size()};
  descriptor_pools_.emplace_back(
      device_, vk::DescriptorPoolCreateInfo{.maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &room});
  const vk::DescriptorSet set = (*device_).allocateDescriptorSets(
      {.descriptorPool = *descriptor_pools_.back(), .descriptorSetCount = 1, .pSetLayouts = &*set_layout_},
      *device_.getDispatcher())[0];
  for (std::uint32_t binding = 0; const Buffer* buffer : {&from, &to}) {
    const vk::DescriptorBufferInfo whole{*buffer->buffer, 0, buffer->size};
    device_.updateDescriptorSets(vk::WriteDescriptorSet{.dstSet = set,
                                                        .dstBinding = binding++,
                                                        .descriptorCount = 1,
                                                        .descriptorType = storage,
                                                        .pBufferInfo = &whole},
                                 {});
  }
  commands.bindPipeline(vk::PipelineBindPoint::eCompute, *pipelines_.back());
  commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *layout_, 0, set, {});
  commands.dispatch(items / group_size, 1, 1);
}

void App::barrier(const Commands& commands) {
  using Stage = vk::PipelineStageFlagBits;
  const vk::MemoryBarrier all{
      .srcAccessMask = vk::AccessFlagBits::eMemoryWrite,
      .dstAccessMask = vk::AccessFlagBits::eMemoryRead | vk::AccessFlagBits::eMemoryWrite};
  commands.pipelineBarrier(Stage::eAllCommands, Stage::eAllCommands | Stage::eHost, {}, all, {}, {});
}

void App::submit(vk::Semaphore wait, const std::function<void(const Commands&)>& record,
                 vk::Semaphore signal) {
  const Commands& commands = submitted_.emplace_back(std::move(
      vk::raii::CommandBuffers(device_, {.commandPool = *command_pool_, .commandBufferCount = 1})[0]));
  commands.begin({});
  record(commands);
  commands.end();
  const vk::PipelineStageFlags stage = vk::PipelineStageFlagBits::eAllCommands;
  queue_.submit(vk::SubmitInfo{.waitSemaphoreCount = wait ? 1U : 0U,
                               .pWaitSemaphores = &wait,
                               .pWaitDstStageMask = &stage,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &*commands,
                               .signalSemaphoreCount = signal ? 1U : 0U,
                               .pSignalSemaphores = &signal});
}

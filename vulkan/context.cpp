#include "context.hpp"

#include <algorithm>

#include "device/drivers.hpp"

namespace anygpu::detail::vulkan {
namespace {

vk::raii::Context open_loader() {
  try {
    return {};
  } catch (const std::runtime_error&) {
    fail<DeviceError>("no Vulkan loader is installed (libvulkan.so.1 did not load)");
  }
}

constexpr const char* labels_extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;

bool offers_labels(const vk::raii::Context& loader) {
  return std::ranges::any_of(loader.enumerateInstanceExtensionProperties(), [](const auto& extension) {
    return std::string_view(extension.extensionName.data()) == labels_extension;
  });
}

vk::raii::Instance open_instance(const vk::raii::Context& loader, bool with_labels) {
  const vk::ApplicationInfo application{.pEngineName = "anygpu", .apiVersion = VK_API_VERSION_1_1};
  try {
    return {loader, vk::InstanceCreateInfo{.pApplicationInfo = &application,
                                           .enabledExtensionCount = with_labels,
                                           .ppEnabledExtensionNames = &labels_extension}};
  } catch (const vk::IncompatibleDriverError&) {
    fail<DeviceError>("no Vulkan 1.1 driver is installed");
  }
}

}  // namespace

Instance::Instance()
    : loader(open_loader()), has_labels(offers_labels(loader)), instance(open_instance(loader, has_labels)) {
  for (vk::raii::PhysicalDevice& physical : vk::raii::PhysicalDevices(instance)) {
    if (physical.getProperties().apiVersion < VK_API_VERSION_1_1) continue;
    const auto families = physical.getQueueFamilyProperties();
    const auto family = std::ranges::find_if(families, [](const vk::QueueFamilyProperties& candidate) {
      return static_cast<bool>(candidate.queueFlags & vk::QueueFlagBits::eCompute);
    });
    if (family == families.end()) continue;
    devices.push_back(describe_device(std::move(physical), family - families.begin()));
  }
  if (devices.empty())
    fail<DeviceError>("no Vulkan driver offers a device with version 1.1 and a compute queue");
  std::stable_sort(devices.begin(), devices.end(), [](const FoundDevice& a, const FoundDevice& b) {
    return std::pair(a.capabilities.info.is_gpu, a.capabilities.is_discrete) >
           std::pair(b.capabilities.info.is_gpu, b.capabilities.is_discrete);
  });
  for (std::size_t i = 0; i < devices.size(); ++i)
    devices[i].capabilities.info.id = fmt::format("vulkan:{}", i);
}

std::vector<Capabilities> list_devices() {
  return guarded([] {
    const Instance instance;
    std::vector<Capabilities> list;
    list.reserve(instance.devices.size());
    for (const FoundDevice& device : instance.devices) list.push_back(device.capabilities);
    return list;
  });
}

Context::Context(std::size_t index, bool low_priority)
    : found_(device_at(instance_.devices, "vulkan", index)),
      device_(open_logical_device(found_, low_priority)),
      queue_(device_, found_.queue_family, 0) {
  set_name(*queue_, "anygpu queue");
}

void Context::submit(vk::CommandBuffer commands) {
  const std::scoped_lock lock(queue_mutex_);
  queue_.submit(vk::SubmitInfo{.commandBufferCount = 1, .pCommandBuffers = &commands});
}

void Context::wait() {
  const std::scoped_lock lock(queue_mutex_);
  queue_.waitIdle();
}

CommandList::CommandList(Context& context)
    : context_(context),
      pool_(context.device(), {.queueFamilyIndex = context.found().queue_family}),
      commands_(std::move(
          vk::raii::CommandBuffers(context.device(), {.commandPool = *pool_, .commandBufferCount = 1})[0])) {
  context.set_name(*commands_, "anygpu commands");
  commands_.begin({});
}

void CommandList::begin_label(const std::string& label) const {
  if (context_.has_labels()) commands_.beginDebugUtilsLabelEXT({.pLabelName = label.c_str()});
}

void CommandList::end_label() const {
  if (context_.has_labels()) commands_.endDebugUtilsLabelEXT();
}

void CommandList::barrier() const {
  using Access = vk::AccessFlagBits;
  using Stage = vk::PipelineStageFlagBits;
  const vk::AccessFlags writes = Access::eShaderWrite | Access::eTransferWrite;
  const vk::MemoryBarrier barrier{
      .srcAccessMask = writes,
      .dstAccessMask = writes | Access::eShaderRead | Access::eTransferRead | Access::eHostRead};
  const vk::PipelineStageFlags stages = Stage::eComputeShader | Stage::eTransfer;
  commands_.pipelineBarrier(stages, stages | Stage::eHost, {}, barrier, {}, {});
}

}  // namespace anygpu::detail::vulkan

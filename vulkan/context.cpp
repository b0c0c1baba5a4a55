#include "context.hpp"

#include <algorithm>

#include "device/drivers.hpp"
#include "os/environment.hpp"

namespace anygpu::detail::vulkan {
namespace {

vk::raii::Context open_loader() {
  try {
    return {};
  } catch (const std::runtime_error&) {
    fail<DeviceError>("no Vulkan loader is installed (libvulkan.so.1, or vulkan-1.dll on Windows)");
  }
}

bool offers(const vk::raii::Context& loader, std::string_view name) {
  return std::ranges::any_of(loader.enumerateInstanceExtensionProperties(),
                             [&](const auto& extension) { return extension.extensionName.data() == name; });
}

/// Labels cost time in every launch on some drivers, so they wait to be asked for.
bool wants_labels(const vk::raii::Context& loader) {
  return os::environment("ANYGPU_DEBUG_LABELS") && offers(loader, VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
}

vk::raii::Instance open_instance(const vk::raii::Context& loader, bool with_labels) {
  std::vector<const char*> extensions;
  vk::InstanceCreateFlags flags;
  if (with_labels) extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  // Otherwise the loader hides drivers that are built on another API, such as MoltenVK.
  if (offers(loader, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
  }
  const vk::ApplicationInfo application{.pEngineName = "anygpu", .apiVersion = VK_API_VERSION_1_1};
  try {
    return {loader,
            vk::InstanceCreateInfo{.flags = flags,
                                   .pApplicationInfo = &application,
                                   .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
                                   .ppEnabledExtensionNames = extensions.data()}};
  } catch (const vk::IncompatibleDriverError&) {
    fail<DeviceError>("no Vulkan 1.1 driver is installed");
  }
}

/// Mesa's exit handler joins its threads, and so hangs or crashes in a forked child.
[[maybe_unused]] const bool guards_exits = []() noexcept {
  os::call_after_fork([] {
    if (driver_use.is_in_use()) os::skip_inherited_exit_handlers();
  });
  return true;
}();

std::uint32_t compute_queues(const vk::QueueFamilyProperties& family) {
  return family.queueFlags & vk::QueueFlagBits::eCompute ? family.queueCount : 0;
}

}  // namespace

Instance::Instance()
    : loader(open_loader()),
      has_labels(wants_labels(loader)),
      instance(open_instance(loader, has_labels), true) {
  for (const vk::raii::PhysicalDevice& physical : vk::raii::PhysicalDevices(instance)) {
    if (physical.getProperties().apiVersion < VK_API_VERSION_1_1) continue;
    const auto families = physical.getQueueFamilyProperties();
    const auto family = std::ranges::max_element(families, {}, compute_queues);
    if (family == families.end() || compute_queues(*family) == 0) continue;
    devices.push_back(describe_device(physical, family - families.begin()));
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

Instance::Instance(const Handles& apps)
    : loader(open_loader()), has_labels(false), instance({loader, apps.instance}, false) {
  const vk::raii::PhysicalDevice physical(instance, apps.physical_device);
  if (physical.getProperties().apiVersion < VK_API_VERSION_1_1)
    fail<DeviceError>("the app's device has Vulkan 1.0, and anygpu needs 1.1");
  const auto families = physical.getQueueFamilyProperties();
  if (apps.queue_family >= families.size() || compute_queues(families[apps.queue_family]) == 0)
    fail<InputError>("the app's device has no queue family {} that can compute", apps.queue_family);
  FoundDevice& found = devices.emplace_back(describe_device(physical, apps.queue_family));
  keep_enabled_features(found, *reinterpret_cast<const vk::DeviceCreateInfo*>(apps.create_info));
  found.capabilities.info.id = "vulkan:app";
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
      device_(open_logical_device(found_, low_priority), true) {
  for (std::uint32_t i = 0; i < found_.queue_count; ++i) {
    vk::raii::Queue queue(device_, found_.queue_family, i);
    set_name(*queue, "anygpu queue");
    queues_.emplace_back(std::move(queue), nullptr);
  }
}

Context::Context(const Handles& apps)
    : instance_(apps),
      found_(instance_.devices[0]),
      device_({found_.physical, apps.device}, false),
      full_barrier_(std::make_unique<CommandList>(*this, true)) {
  using Access = vk::AccessFlagBits;
  using Stage = vk::PipelineStageFlagBits;
  const vk::MemoryBarrier barrier{.srcAccessMask = Access::eMemoryWrite,
                                  .dstAccessMask = Access::eMemoryRead | Access::eMemoryWrite};
  (*full_barrier_)->pipelineBarrier(Stage::eAllCommands, Stage::eAllCommands, {}, barrier, {}, {});
  (*full_barrier_)->end();
  queues_.emplace_back(vk::raii::Queue(device_, apps.queue), full_barrier_->handle());
}

Context::~Context() = default;

void Queue::submit(std::vector<vk::CommandBuffer> commands, vk::Fence fence, vk::SubmitInfo rest) {
  if (opening_) commands.insert(commands.begin(), opening_);
  rest.commandBufferCount = commands.size();
  rest.pCommandBuffers = commands.data();
  const std::scoped_lock lock(mutex_);
  queue_.submit(rest, fence);
}

CommandList::CommandList(const Context& context, bool may_overlap)
    : context_(context),
      pool_(context.device(), {.queueFamilyIndex = context.found().queue_family}),
      commands_(std::move(
          vk::raii::CommandBuffers(context.device(), {.commandPool = *pool_, .commandBufferCount = 1})[0])) {
  context.set_name(*commands_, "anygpu commands");
  commands_.begin({.flags = may_overlap ? vk::CommandBufferUsageFlagBits::eSimultaneousUse
                                        : vk::CommandBufferUsageFlags()});
}

void CommandList::restart() {
  pool_.reset();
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
  const vk::MemoryBarrier barrier{.srcAccessMask = writes,
                                  .dstAccessMask = writes | Access::eShaderRead | Access::eUniformRead |
                                                   Access::eTransferRead | Access::eHostRead};
  const vk::PipelineStageFlags stages = Stage::eComputeShader | Stage::eTransfer;
  commands_.pipelineBarrier(stages, stages | Stage::eHost, {}, barrier, {}, {});
}

}  // namespace anygpu::detail::vulkan

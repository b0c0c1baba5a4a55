#include "probe.hpp"

#include <dlfcn.h>

#include <cstring>
#include <fstream>
#include <span>
#include <sstream>

#define CREATE(Kind, ...) \
  create(VK(*this, vkCreate##Kind), VK(*this, vkDestroy##Kind), Vk##Kind##CreateInfo{__VA_ARGS__})

Probe::Probe(const char* roles, bool asks_for_portability) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // lavapipe has threads.
  setenv("SPY_ACTS_AS", roles, 1);
  setenv("SPY_QUIET", "1", 1);
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_1};
  const char* extension = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  if (asks_for_portability) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &extension;
  }
  VK(*this, vkCreateInstance)(&info, nullptr, &instance);
  uint32_t count = 1;
  VK(*this, vkEnumeratePhysicalDevices)(instance, &count, &physical);
}

Probe::~Probe() {
  for (; !destructors_.empty(); destructors_.pop_back()) destructors_.back()();
  free_memory();
  if (device) VK(*this, vkDestroyDevice)(device, nullptr);
  VK(*this, vkDestroyInstance)(instance, nullptr);
}

PFN_vkVoidFunction Probe::function(const char* name) const {
  static const auto find =
      reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(dlopen(SPY_PATH, RTLD_NOW), "vkGetInstanceProcAddr"));
  return find(instance, name);
}

VkResult Probe::open(const Request& request) {
  const std::vector<float> priorities(request.queues, 1);
  const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueCount = request.queues,
                                       .pQueuePriorities = priorities.data()};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = static_cast<uint32_t>(request.extensions.size()),
                                .ppEnabledExtensionNames = request.extensions.data(),
                                .pEnabledFeatures = &request.features};
  return VK(*this, vkCreateDevice)(physical, &info, nullptr, &device);
}

template <class Info, class Handle, class Destroy>
Handle Probe::create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                     Destroy destroy, const Info& info) {
  Handle handle{};
  EXPECT_EQ(make(device, &info, nullptr, &handle), VK_SUCCESS);
  destructors_.emplace_back([=, this] { destroy(device, handle, nullptr); });
  return handle;
}

VkResult Probe::try_allocate(uint32_t type, VkDeviceSize size) {
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, size, type};
  return VK(*this, vkAllocateMemory)(device, &info, nullptr, &memories_.emplace_back());
}

VkDeviceMemory Probe::allocate(uint32_t type, VkDeviceSize size) {
  EXPECT_EQ(try_allocate(type, size), VK_SUCCESS);
  return memories_.back();
}

void Probe::free_memory() {
  for (; !memories_.empty(); memories_.pop_back()) VK(*this, vkFreeMemory)(device, memories_.back(), nullptr);
}

void* Probe::map(VkDeviceMemory memory) const {
  void* data = nullptr;
  VK(*this, vkMapMemory)(device, memory, 0, VK_WHOLE_SIZE, 0, &data);
  return data;
}

VkBuffer Probe::bind(VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size) {
  VkBuffer buffer = CREATE(Buffer, .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                           .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
  VK(*this, vkBindBufferMemory)(device, buffer, memory, offset);
  return buffer;
}

VkCommandBuffer Probe::begin() {
  const VkCommandBufferAllocateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = CREATE(CommandPool, VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO),
      .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
      .commandBufferCount = 1};
  VkCommandBuffer commands{};
  VK(*this, vkAllocateCommandBuffers)(device, &info, &commands);
  const VkCommandBufferBeginInfo start{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VK(*this, vkBeginCommandBuffer)(commands, &start);
  return commands;
}

void Probe::finish(VkCommandBuffer commands) const {
  VK(*this, vkEndCommandBuffer)(commands);
  VkQueue queue{};
  VK(*this, vkGetDeviceQueue)(device, 0, 0, &queue);
  const VkSubmitInfo work{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  VK(*this, vkQueueSubmit)(queue, 1, &work, nullptr);
  VK(*this, vkQueueWaitIdle)(queue);
}

VkShaderModule Probe::compile(const std::string& variant) {
  std::ostringstream file;
  file << std::ifstream(SHADER_FOLDER "/" + variant + ".spv", std::ios::binary).rdbuf();
  const std::string code = file.str();
  return CREATE(ShaderModule, .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size(),
                .pCode = reinterpret_cast<const uint32_t*>(code.data()));
}

std::vector<Row> Probe::run(const std::string& variant, std::vector<Row> rows, uint32_t type) {
  constexpr VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  const VkDescriptorSetLayoutBinding binding{0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayout set_layout =
      CREATE(DescriptorSetLayout, .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
             .bindingCount = 1, .pBindings = &binding);
  const VkComputePipelineCreateInfo program{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = compile(variant),
                .pName = "main"},
      .layout = CREATE(PipelineLayout, .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                       .setLayoutCount = 1, .pSetLayouts = &set_layout)};
  VkPipeline pipeline{};
  VK(*this, vkCreateComputePipelines)(device, nullptr, 1, &program, nullptr, &pipeline);
  destructors_.emplace_back([=, this] { VK(*this, vkDestroyPipeline)(device, pipeline, nullptr); });

  const size_t bytes = std::span(rows).size_bytes();
  VkDeviceMemory memory = allocate(type, bytes);
  const VkDescriptorBufferInfo range{bind(memory, 0, bytes), 0, bytes};
  void* data = std::memcpy(map(memory), rows.data(), bytes);

  const VkDescriptorPoolSize pool_size{storage, 1};
  const VkDescriptorSetAllocateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = CREATE(DescriptorPool, .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                               .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &pool_size),
      .descriptorSetCount = 1,
      .pSetLayouts = &set_layout};
  VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                             .descriptorCount = 1,
                             .descriptorType = storage,
                             .pBufferInfo = &range};
  VK(*this, vkAllocateDescriptorSets)(device, &set_info, &write.dstSet);
  VK(*this, vkUpdateDescriptorSets)(device, 1, &write, 0, nullptr);

  constexpr VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;
  VkCommandBuffer commands = begin();
  VK(*this, vkCmdBindPipeline)(commands, compute, pipeline);
  VK(*this, vkCmdBindDescriptorSets)(commands, compute, program.layout, 0, 1, &write.dstSet, 0, nullptr);
  VK(*this, vkCmdDispatch)(commands, rows.size(), 1, 1);
  finish(commands);
  std::memcpy(rows.data(), data, bytes);
  return rows;
}

std::string reports_of(const std::function<void()>& action) {
  unsetenv("SPY_QUIET");
  testing::internal::CaptureStderr();
  action();
  setenv("SPY_QUIET", "1", 1);
  return testing::internal::GetCapturedStderr();
}

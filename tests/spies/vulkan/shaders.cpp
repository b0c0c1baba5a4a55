// A stand-in's compiler: it checks a module against the device, loosens it, and has a cache of its own.
#include "devices.hpp"
#include "identities.hpp"
#include "liberties.hpp"

namespace spy {
namespace {

void check_capability(uint32_t capability, const Enabled& enabled) {
  switch (capability) {
    case spv::CapabilityInt64: return require(enabled.int64, "a shader needs shaderInt64");
    case spv::CapabilityFloat64: return require(enabled.float64, "a shader needs shaderFloat64");
    case spv::CapabilityDotProductKHR:
      return require(enabled.dots, "a shader needs VK_KHR_shader_integer_dot_product");
    case spv::CapabilityDenormPreserve:
    case spv::CapabilityRoundingModeRTZ:
      return require(false, "a shader needs a float mode that is not offered");
    default: return;
  }
}

void check_mode(const Words& operands, const Enabled& enabled, const Identity::Limits& limits) {
  const uint32_t mode = operands[1];
  if (mode >= spv::ExecutionModeDenormPreserve && mode <= spv::ExecutionModeRoundingModeRTZ)
    require(enabled.float_controls, "a shader needs VK_KHR_shader_float_controls");
  if (mode != spv::ExecutionModeLocalSize) return;
  const uint32_t x = operands[2], y = operands[3], z = operands[4];
  require(x <= limits.group_size[0] && y <= limits.group_size[1] && z <= limits.group_size[2] &&
              x * y * z <= limits.group_invocations,
          "a shader's group is too large");
}

/// Without padding.
uint64_t bytes_of(const Module& module, Id type) {
  const auto& [op, no_type, result, operands] = module.definition(type);
  uint64_t members = 0;
  switch (op) {
    case spv::OpTypeInt:
    case spv::OpTypeFloat: return operands[0] / 8;
    case spv::OpTypeVector:
    case spv::OpTypeMatrix: return bytes_of(module, operands[0]) * operands[1];
    case spv::OpTypeArray: return bytes_of(module, operands[0]) * module.definition(operands[1]).operands[0];
    case spv::OpTypePointer: return bytes_of(module, operands[1]);
    case spv::OpTypeStruct:
      for (const Id member : operands) members += bytes_of(module, member);
      return members;
    default: return 4;  // A boolean.
  }
}

void check_module(const Module& module, const Enabled& enabled, const Identity::Limits& limits) {
  for (const Instruction& instruction : module.preamble) {
    if (instruction.op == spv::OpCapability) check_capability(instruction.operands[0], enabled);
    if (instruction.op == spv::OpExecutionMode) check_mode(instruction.operands, enabled, limits);
  }
  uint64_t shared_bytes = 0;
  for (const Instruction& global : module.globals) {
    if (global.op == spv::OpVariable && global.operands[0] == spv::StorageClassWorkgroup)
      shared_bytes += bytes_of(module, global.type);
  }
  require(shared_bytes <= limits.shared_bytes, "a shader has too much shared memory");
}

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkShaderModule* handle) {
  Module module({info->pCode, info->codeSize / sizeof(uint32_t)});
  check_module(module, enabled_on(device), stand_in()->limits);
  take_liberties(module);
  const Words words = module.words();
  VkShaderModuleCreateInfo loose = *info;
  loose.codeSize = std::span(words).size_bytes();
  loose.pCode = words.data();
  return ORIGINAL(vkCreateShaderModule)(device, &loose, allocator, handle);
}

/// Starts empty, so that nothing compiled in another role can be found there.
VkResult create_cache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkPipelineCache* cache) {
  if (info->initialDataSize == 0) report("compile");
  const VkPipelineCacheCreateInfo empty{.sType = info->sType, .flags = info->flags};
  return ORIGINAL(vkCreatePipelineCache)(device, &empty, allocator, cache);
}

/// Signs the data as the stand-in's, so that plain lavapipe ignores it.
VkResult get_cache_data(VkDevice device, VkPipelineCache cache, size_t* size, void* data) {
  const VkResult result = ORIGINAL(vkGetPipelineCacheData)(device, cache, size, data);
  if (!data || *size < sizeof(VkPipelineCacheHeaderVersionOne)) return result;
  const Identity& real = *stand_in();
  auto& header = *static_cast<VkPipelineCacheHeaderVersionOne*>(data);
  header.vendorID = real.vendor;
  header.deviceID = real.device;
  std::ranges::copy(cache_uuid_of(real), header.pipelineCacheUUID);
  return result;
}

}  // namespace

std::vector<Hook> shader_hooks() {
  return {HOOK(vkCreateShaderModule, create_module, is_stand_in),
          HOOK(vkCreatePipelineCache, create_cache, is_stand_in),
          HOOK(vkGetPipelineCacheData, get_cache_data, is_stand_in)};
}

}  // namespace spy

#include "spirv.hpp"

#include <map>
#include <spirv/unified1/spirv.hpp>

#include "base/fail.hpp"
#include "device/limits.hpp"

namespace anygpu::detail::vulkan {
namespace {

constexpr std::uint32_t cooperative_matrix_capability = 6022;  // Older headers lack it.

void check_capability(std::uint32_t capability, const Capabilities& device) {
  const auto require = [&](bool is_present, std::string_view feature) {
    if (!is_present) fail<DeviceError>("a shader needs {}, which {} lacks", feature, device.info.id);
  };
  switch (capability) {
    case spv::CapabilityShader:
    case spv::CapabilitySampledBuffer:
    case spv::CapabilityRoundingModeRTE:
    case spv::CapabilitySignedZeroInfNanPreserve: return;
    case spv::CapabilityInt64: return require(device.info.has_int64, "64-bit integers");
    case spv::CapabilityFloat64: return require(device.info.has_float64, "float64");
    case spv::CapabilityStorageBuffer8BitAccess: return require(device.has_narrow_stores, "8-bit storage");
    case spv::CapabilityStorageBuffer16BitAccess:
      return require(device.has_narrow_stores || device.has_f16_math, "16-bit storage");
    case spv::CapabilityGroupNonUniform:
    case spv::CapabilityGroupNonUniformArithmetic:
      return require(device.has_subgroup_sums, "subgroup arithmetic");
    case spv::CapabilityDotProductKHR:
    case spv::CapabilityDotProductInput4x8BitPackedKHR:
      return require(device.byte_dots != Feature::absent, "8-bit dot products");
    case spv::CapabilityFloat16: return require(device.has_f16_math, "float16 arithmetic");
    case spv::CapabilityInt8:
    case spv::CapabilityVulkanMemoryModel:
    case cooperative_matrix_capability: return require(device.has_matrix_cores(), "cooperative matrices");
    default:
      fail<DeviceError>(
          "a shader needs a SPIR-V capability that anygpu neither knows nor enables (number {})", capability);
  }
}

}  // namespace

void check_spirv(std::span<const std::uint32_t> words, const Capabilities& capabilities) {
  constexpr std::size_t header_words = 5;
  // By id: the bytes of a type or of what a pointer points to, or a constant's value.
  std::map<std::uint32_t, std::uint64_t> sizes;
  std::uint64_t shared_bytes = 0;
  for (std::size_t at = header_words; at < words.size(); at += words[at] >> spv::WordCountShift) {
    const auto args = words.subspan(at + 1);
    switch (words[at] & spv::OpCodeMask) {
      case spv::OpCapability: check_capability(args[0], capabilities); break;
      case spv::OpTypeInt:
      case spv::OpTypeFloat: sizes[args[0]] = args[1] / 8; break;
      case spv::OpTypeVector: sizes[args[0]] = sizes[args[1]] * args[2]; break;
      case spv::OpConstant: sizes[args[1]] = args[2]; break;
      case spv::OpTypeArray: sizes[args[0]] = sizes[args[1]] * sizes[args[2]]; break;
      case spv::OpTypePointer: sizes[args[0]] = sizes[args[2]]; break;
      case spv::OpVariable: shared_bytes += args[2] == spv::StorageClassWorkgroup ? sizes[args[0]] : 0; break;
      default: break;
    }
  }
  check_limit("bytes of shared memory", shared_bytes, capabilities.max_shared_bytes, capabilities);
}

}  // namespace anygpu::detail::vulkan

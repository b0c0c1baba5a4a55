#include "devices.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "clblast.hpp"
#include "device/driver_faults.hpp"
#include "device/drivers.hpp"
#include "device/family.hpp"
#include "device/limits.hpp"
#include "extensions.hpp"
#include "language.hpp"
#include "pocl_cache.hpp"

namespace anygpu::detail::opencl {
namespace {

Processor processor_of(cl_device_id device, cl_device_type type, bool has_own_memory) {
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return Processor::cpu;
  if ((type & CL_DEVICE_TYPE_GPU) == 0) return Processor::unknown;
  const std::string names = text_info(cl().GetDeviceInfo, device, CL_DEVICE_VENDOR) + ' ' +
                            text_info(cl().GetDeviceInfo, device, CL_DEVICE_NAME);
  return gpu_family(property<cl_uint>(device, CL_DEVICE_VENDOR_ID), names, has_own_memory);
}

/// Work-groups lie along the first axis, which may have a lower limit than the whole group.
int max_group_size_of(cl_device_id device) {
  std::vector<std::size_t> sides(property<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(cl().GetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, std::span(sides).size_bytes(), sides.data(),
                           nullptr),
        "query a device");
  return static_cast<int>(
      std::min(sides.at(0), property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)));
}

/// How many texels an image of a buffer may have, or 0 if they are too few to be of use. An image starts
/// where its buffer does, so the weights must be spread over buffers that are no longer than one.
Index useful_texels(cl_device_id device) {
  constexpr std::size_t least = 1 << 22;
  if (property<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE) return 0;
  const auto texels = property<std::size_t>(device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE);
  return texels < least ? 0 : static_cast<Index>(std::min<std::uint64_t>(texels, max_indexable_bytes));
}

Feature byte_dots_of(cl_device_id device, [[maybe_unused]] int lanes) {
  if (has_extension(device, "cl_arm_integer_dot_product_int8") ||
      has_extension(device, "cl_khr_integer_dot_product") || has_extension(device, "cl_qcom_dot_product8"))
    return Feature::untried;
#ifdef __x86_64__
  // Only a CPU has so many lanes, and it is the one that runs this.
  if (lanes == 16 && __builtin_cpu_supports("avx512vnni")) return Feature::usable;
#endif
  return Feature::absent;
}

/// PoCL has no cl_khr_fp16, but its compiler has _Float16, on which the kernels for phones can be tested.
bool has_own_half_type(cl_platform_id platform) {
  return text_info(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME) == "Portable Computing Language";
}

Capabilities capabilities_of(cl_platform_id platform, cl_device_id device) {
  constexpr std::uint64_t smallest_texel_bytes = 8;  // Four float16.
  const auto text = [&](cl_device_info name) { return text_info(cl().GetDeviceInfo, device, name); };
  const auto type = property<cl_device_type>(device, CL_DEVICE_TYPE);
  const bool has_own_memory = property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE;
  const Processor processor = processor_of(device, type, has_own_memory);
  const bool is_cpu = processor == Processor::cpu;
  const auto native_lanes = std::bit_floor(property<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
  const int lanes = is_cpu ? std::clamp(static_cast<int>(native_lanes), 4, 16) : 4;
  const auto max_buffer_bytes =
      std::min<std::uint64_t>(property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), max_indexable_bytes);
  const Index texels = useful_texels(device);
  const auto floats = property<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  const Capabilities capabilities{
      .info = {.name = text(CL_DEVICE_NAME),
               // Mali's CL_DRIVER_VERSION is a bare "3.0"; its build shows only in the device's version.
               .driver =
                   fmt::format("{} {} ({})", text_info(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME),
                               text(CL_DRIVER_VERSION), text(CL_DEVICE_VERSION)),
               .is_gpu = !is_cpu && (type & CL_DEVICE_TYPE_GPU) != 0,
               .has_int64 =
                   text(CL_DEVICE_PROFILE) == "FULL_PROFILE" || has_extension(device, "cles_khr_int64"),
               .has_float64 = has_extension(device, "cl_khr_fp64"),
               .max_buffer_bytes = max_buffer_bytes,
               .max_group_size = max_group_size_of(device),
               .family = family_name(processor)},
      .processor = processor,
      .is_discrete = processor == Processor::desktop_gpu && has_own_memory,
      .has_pointers = true,
      .vector_lanes = lanes,
      .vector_registers = lanes == 16 ? 32 : 16,
      .cores = static_cast<int>(property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS)),
      // With their parameters, these fit the 1,024 bytes of arguments that are guaranteed.
      .max_bindings = 10,
      .max_shared_bytes = static_cast<Index>(property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE)),
      .max_texels = texels,
      .max_textured_bytes = texels > 0 ? texels * smallest_texel_bytes : max_buffer_bytes,
      .max_groups_per_axis = is_cpu ? INT32_MAX : 65535,
      // A GPU that can would have to do so in the whole program, also where its quick division will do.
      .divides_exactly = is_cpu && (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
      .has_subgroup_sums = language_of(device).has_subgroups,
      .byte_dots = byte_dots_of(device, lanes),
      .has_f16_math = has_extension(device, "cl_khr_fp16") || has_own_half_type(platform),
      .has_library_gemm = has_clblast,
  };
  return limited(
      without_known_faults(capabilities, {"opencl", property<cl_uint>(device, CL_DEVICE_VENDOR_ID)}));
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  if (cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  check(cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr), "list devices");
  return devices;
}

/// Throws DeviceError with the reason if anygpu cannot use the device.
void require_usable(cl_device_id device) {
  const std::string name = text_info(cl().GetDeviceInfo, device, CL_DEVICE_NAME);
  const std::string version = text_info(cl().GetDeviceInfo, device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
    fail<DeviceError>("{} has {}, and anygpu needs 1.2", name, version);
  if (property<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE)
    fail<DeviceError>("{} is unavailable", name);
  if (property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE)
    fail<DeviceError>("{} has no compiler", name);
}

}  // namespace

FoundDevice describe_device(cl_platform_id platform, cl_device_id device) {
  require_usable(device);
  return {device, capabilities_of(platform, device), language_of(device).options};
}

std::vector<FoundDevice> find_devices() {
  cl_uint count = 0;
  if (cl().GetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    fail<DeviceError>("no OpenCL driver is installed");
  }
  std::vector<cl_platform_id> platforms(count);
  check(cl().GetPlatformIDs(count, platforms.data(), nullptr), "list platforms");

  std::vector<FoundDevice> found;
  std::vector<std::string> reasons;
  for (cl_platform_id platform : platforms) {
    const std::vector<cl_device_id> devices = devices_of(platform);
    if (devices.empty()) {
      const std::string name = text_info(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME);
      reasons.push_back(fmt::format("{} lists none{}", name, cache_fault_of(name)));
    }
    for (cl_device_id device : devices) {
      try {
        found.push_back(describe_device(platform, device));
      } catch (const DeviceError& error) {
        reasons.emplace_back(error.what());
      }
    }
  }
  if (found.empty())
    fail<DeviceError>("no OpenCL driver offers a usable device: {}", fmt::join(reasons, "; "));
  std::stable_partition(found.begin(), found.end(),
                        [](const FoundDevice& device) { return device.capabilities.info.is_gpu; });
  for (std::size_t i = 0; i < found.size(); ++i) found[i].capabilities.info.id = fmt::format("opencl:{}", i);
  return found;
}

std::vector<Capabilities> list_devices() {
  std::vector<Capabilities> list;
  for (FoundDevice& device : find_devices()) list.push_back(std::move(device.capabilities));
  return list;
}

}  // namespace anygpu::detail::opencl

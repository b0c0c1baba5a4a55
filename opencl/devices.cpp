#include "devices.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "clblast.hpp"
#include "device/driver_faults.hpp"
#include "device/drivers.hpp"
#include "device/limits.hpp"

namespace anygpu::detail::opencl {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  check(cl().GetDeviceInfo(device, name, sizeof value, &value, nullptr), "query a device");
  return value;
}

Capabilities capabilities_of(cl_platform_id platform, cl_device_id device) {
  const auto text = [&](cl_device_info name) { return text_info(cl().GetDeviceInfo, device, name); };
  const bool is_gpu = (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0;
  const auto native_lanes = std::bit_floor(property<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT));
  const int lanes = is_gpu ? 4 : std::clamp(static_cast<int>(native_lanes), 4, 16);
  const auto vendor = property<cl_uint>(device, CL_DEVICE_VENDOR_ID);
  const auto max_buffer_bytes =
      std::min<std::uint64_t>(property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE), max_indexable_bytes);
  const std::size_t max_texels = property<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE
                                     ? property<std::size_t>(device, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)
                                     : 0;
  const Capabilities capabilities{
      .info =
          {.name = text(CL_DEVICE_NAME),
           // Mali's CL_DRIVER_VERSION is a bare "3.0"; its build shows only in the device's version.
           .driver = fmt::format("{} {} ({})", text_info(cl().GetPlatformInfo, platform, CL_PLATFORM_NAME),
                                 text(CL_DRIVER_VERSION), text(CL_DEVICE_VERSION)),
           .is_gpu = is_gpu,
           .has_int64 = text(CL_DEVICE_PROFILE) == "FULL_PROFILE" || has_extension(device, "cles_khr_int64"),
           .has_float64 = has_extension(device, "cl_khr_fp64"),
           .max_buffer_bytes = max_buffer_bytes,
           .max_group_size = static_cast<int>(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE))},
      .processor = processor_of(is_gpu, vendor),
      .is_discrete = is_gpu && property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE,
      .has_pointers = true,
      .vector_lanes = lanes,
      .vector_registers = lanes == 16 ? 32 : 16,
      // With their parameters, these fit the 1,024 bytes of arguments that are guaranteed.
      .max_bindings = 10,
      .max_shared_bytes = static_cast<Index>(property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE)),
      // An image starts where its buffer does, so it must be able to span the largest buffer, even at the
      // 8 bytes of a float16 texel.
      .max_texels = max_texels >= max_buffer_bytes / 8 ? static_cast<Index>(max_texels) : 0,
      .byte_dots =
          has_extension(device, "cl_arm_integer_dot_product_int8") ? Feature::untried : Feature::absent,
      .has_library_gemm = has_clblast,
  };
  return limited(without_known_faults(capabilities, {"opencl", vendor}));
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  if (cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  check(cl().GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr), "list devices");
  return devices;
}

}  // namespace

bool has_extension(cl_device_id device, std::string_view name) {
  const std::string names = text_info(cl().GetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
  return fmt::format(" {} ", names).find(fmt::format(" {} ", name)) != std::string::npos;
}

std::vector<FoundDevice> find_devices() {
  cl_uint count = 0;
  if (cl().GetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
    fail<DeviceError>("no OpenCL driver is installed");
  }
  std::vector<cl_platform_id> platforms(count);
  check(cl().GetPlatformIDs(count, platforms.data(), nullptr), "list platforms");

  std::vector<FoundDevice> found;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id device : devices_of(platform)) {
      const bool usable = property<cl_bool>(device, CL_DEVICE_AVAILABLE) != CL_FALSE &&
                          property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE;
      if (usable) found.push_back({device, capabilities_of(platform, device)});
    }
  }
  if (found.empty())
    fail<DeviceError>("no OpenCL driver offers a device that is available and has a compiler");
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

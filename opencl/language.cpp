#include "language.hpp"

#include "extensions.hpp"

namespace anygpu::detail::opencl {

Language language_of(cl_device_id device) {
  const auto text = [&](cl_device_info name) { return text_info(cl().GetDeviceInfo, device, name); };
  const bool has_khronos_subgroups = has_extension(device, "cl_khr_subgroups");
  // Such a device may give its OpenCL C version as 1.2, which is the last that it has in full.
  const bool has_opencl_3 = text(CL_DEVICE_VERSION) >= "OpenCL 3";
  if (has_opencl_3 && (has_khronos_subgroups || has_language_feature(device, "__opencl_c_subgroups")))
    return {"-cl-std=CL3.0", true};
  if (has_khronos_subgroups && text(CL_DEVICE_OPENCL_C_VERSION).starts_with("OpenCL C 2."))
    return {"-cl-std=CL2.0", true};
  return {"-cl-std=CL1.2", has_extension(device, "cl_intel_subgroups")};
}

}  // namespace anygpu::detail::opencl

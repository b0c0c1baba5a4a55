// What a device has beyond OpenCL 1.2.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "api.hpp"

namespace anygpu::detail::opencl {

using Revision = std::array<cl_uint, 3>;

bool has_extension(cl_device_id device, std::string_view name);

/// Nothing if the device lacks the extension, or does not give revisions.
std::optional<Revision> revision_of(cl_device_id device, std::string_view extension);

/// Of OpenCL C 3.0.
bool has_language_feature(cl_device_id device, std::string_view name);

/// Null if the driver lacks it.
void* find_extension_function(cl_device_id device, const char* name);

/// Returns whether the driver has it.
template <class Function>
bool load_extension(cl_device_id device, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(find_extension_function(device, name));
  return function != nullptr;
}

}  // namespace anygpu::detail::opencl

#include "extensions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace anygpu::detail::opencl {
namespace {

constexpr cl_device_info extensions_with_version = 0x1060;
constexpr cl_device_info opencl_c_features = 0x106F;

struct VersionedName {
  cl_uint version;
  std::array<char, 64> name;
};

/// A driver before OpenCL 3.0 may not know the list.
std::optional<Revision> revision_in(cl_device_id device, cl_device_info list, std::string_view name) {
  std::size_t bytes = 0;
  if (cl().GetDeviceInfo(device, list, 0, nullptr, &bytes) != CL_SUCCESS) return std::nullopt;
  std::vector<VersionedName> entries(bytes / sizeof(VersionedName));
  if (cl().GetDeviceInfo(device, list, entries.size() * sizeof(VersionedName), entries.data(), nullptr) !=
      CL_SUCCESS)
    return std::nullopt;
  for (const auto& [version, text] : entries) {
    if (std::string_view(text.begin(), std::ranges::find(text, '\0')) == name)
      return Revision{version >> 22, version >> 12 & 0x3ff, version & 0xfff};
  }
  return std::nullopt;
}

}  // namespace

bool has_extension(cl_device_id device, std::string_view name) {
  const std::string names = text_info(cl().GetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
  return fmt::format(" {} ", names).find(fmt::format(" {} ", name)) != std::string::npos;
}

std::optional<Revision> revision_of(cl_device_id device, std::string_view extension) {
  return has_extension(device, extension) ? revision_in(device, extensions_with_version, extension)
                                          : std::nullopt;
}

bool has_language_feature(cl_device_id device, std::string_view name) {
  return revision_in(device, opencl_c_features, name).has_value();
}

void* find_extension_function(cl_device_id device, const char* name) {
  auto* look_up = reinterpret_cast<decltype(&clGetExtensionFunctionAddressForPlatform)>(
      find_function("clGetExtensionFunctionAddressForPlatform"));
  void* function = look_up ? look_up(property<cl_platform_id>(device, CL_DEVICE_PLATFORM), name) : nullptr;
  return function ? function : find_function(name);  // A phone's library may only export it.
}

}  // namespace anygpu::detail::opencl

#include "api.hpp"

#include "base/fail.hpp"
#include "device/driver_use.hpp"
#include "status.hpp"

namespace anygpu::detail::opencl {
namespace {

constinit DriverUse driver_use("OpenCL");

Api load() {
  const auto find = [](const char* name) {
    void* function = find_function(name);
    if (!function) fail<DeviceError>("the OpenCL loader lacks {}; anygpu needs OpenCL 1.2 or later", name);
    return function;
  };
#define ANYGPU_LOAD(name) reinterpret_cast<decltype(&cl##name)>(find("cl" #name)),
  const Api api{ANYGPU_OPENCL_FUNCTIONS(ANYGPU_LOAD)};
#undef ANYGPU_LOAD
  driver_use.begin();  // For good: listing the devices starts the drivers, and nothing stops them.
  return api;
}

}  // namespace

void require_own_process() { driver_use.require_usable(); }

const Api& cl() {
  require_own_process();
  static const Api api = load();
  return api;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  const bool no_room = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
                       status == CL_OUT_OF_HOST_MEMORY;
  fail<DeviceError>(
      "OpenCL could not {}: {}{}", action, name_of_status(status),
      no_room ? "; it is out of memory or resources, so try smaller inputs or another device" : "");
}

}  // namespace anygpu::detail::opencl

// Platforms, devices and contexts.
#include "devices.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <vector>

namespace spy {
namespace {

constexpr cl_context_properties context_priority_qcom = 0x40C9;
constexpr cl_context_properties low_priority_qcom = 0x40CC;

std::atomic<cl_device_id> behind_the_crowd;

/// Such a handle is unknown to the driver, so it is good only for the functions that the layer intercepts.
cl_device_id handle_of(const Identity& member) {
  return reinterpret_cast<cl_device_id>(const_cast<Identity*>(&member));
}

const Identity* in_crowd(cl_device_id device) {
  const auto member = std::ranges::find(crowd(), device, handle_of);
  return member == crowd().end() ? nullptr : &*member;
}

cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void* value,
                         size_t* full_size) {
  const Answer* answer = stand_in() ? stand_in()->find(name) : nullptr;
  return answer ? reply(answer->bytes, size, value, full_size)
                : driver.clGetPlatformInfo(platform, name, size, value, full_size);
}

cl_int get_devices(cl_platform_id platform, cl_device_type types, cl_uint room, cl_device_id* devices,
                   cl_uint* count) {
  if (!stand_in() && !acts_as("crowded")) return driver.clGetDeviceIDs(platform, types, room, devices, count);
  std::vector<cl_device_id> listed(1);
  const cl_int status = driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, listed.data(), nullptr);
  if (status != CL_SUCCESS) return status;
  if (acts_as("crowded")) {
    behind_the_crowd = listed[0];
    listed.resize(crowd().size());
    std::ranges::transform(crowd(), listed.begin(), handle_of);
  }
  if (types == CL_DEVICE_TYPE_DEFAULT) {
    listed.resize(1);
  } else {
    std::erase_if(listed, [&](cl_device_id device) {
      return (identity_of(device)->get<cl_device_type>(CL_DEVICE_TYPE) & types) == 0;
    });
  }
  if (devices) std::copy_n(listed.begin(), std::min<size_t>(room, listed.size()), devices);
  if (count) *count = listed.size();
  return listed.empty() ? CL_DEVICE_NOT_FOUND : CL_SUCCESS;
}

cl_int get_identity_info(cl_device_id device, cl_device_info name, size_t size, void* value,
                         size_t* full_size) {
  if (const Identity* identity = identity_of(device)) {
    if (const Answer* answer = identity->find(name)) return reply(answer->bytes, size, value, full_size);
    if (identity->is_opencl_1_1 && name > CL_DEVICE_OPENCL_C_VERSION) return CL_INVALID_VALUE;
  }
  return driver.clGetDeviceInfo(undisguised(device), name, size, value, full_size);
}

std::string extensions_of(cl_device_id device) {
  size_t size = 1;
  get_identity_info(device, CL_DEVICE_EXTENSIONS, 0, nullptr, &size);
  std::string names(size - 1, ' ');
  get_identity_info(device, CL_DEVICE_EXTENSIONS, size, names.data(), nullptr);
  if (acts_as("priorities")) names += " cl_khr_priority_hints";
  if (acts_as("arm-dots")) names += " cl_arm_integer_dot_product_int8";
  return names;
}

cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* full_size) {
  if (name == CL_DEVICE_EXTENSIONS) return reply(extensions_of(device) + '\0', size, value, full_size);
  if (name == CL_DEVICE_EXTENSIONS_WITH_VERSION && acts_as("future-replays"))
    return reply(Answer(cl_name_version{CL_MAKE_VERSION(0, 10, 0), "cl_khr_command_buffer"}).bytes, size,
                 value, full_size);
  if (const auto heap = heap_bytes(); heap && name == CL_DEVICE_GLOBAL_MEM_SIZE)
    return reply(Answer(*heap).bytes, size, value, full_size);
  return get_identity_info(device, name, size, value, full_size);
}

cl_context create_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                          void (*notify)(const char*, const void*, size_t, void*), void* data,
                          cl_int* status) {
  std::vector<cl_context_properties> known;
  for (; properties && properties[0] != 0; properties += 2) {
    if (properties[0] != context_priority_qcom || !acts_as("qualcomm")) {
      known.insert(known.end(), properties, properties + 2);
    } else if (properties[1] == low_priority_qcom) {
      report("low-priority context");
    }
  }
  known.push_back(0);

  std::vector<cl_device_id> real;
  for (cl_device_id device : std::span(devices, count)) {
    if (in_crowd(device) && !in_crowd(device)->opens) return refuse(CL_DEVICE_NOT_AVAILABLE, status);
    real.push_back(undisguised(device));
  }
  return driver.clCreateContext(known.size() > 1 ? known.data() : nullptr, count, real.data(), notify, data,
                                status);
}

}  // namespace

const Identity* identity_of(cl_device_id device) { return in_crowd(device) ? in_crowd(device) : stand_in(); }

cl_device_id undisguised(cl_device_id device) { return in_crowd(device) ? behind_the_crowd.load() : device; }

std::optional<cl_ulong> heap_bytes() {
  if (const char* mebibytes = std::getenv("SPY_HEAP_MIB")) return std::stoull(mebibytes) << 20;
  if (stand_in()) return stand_in()->get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  return std::nullopt;
}

void intercept_devices(cl_icd_dispatch& layer) {
  layer.clGetPlatformInfo = get_platform_info;
  layer.clGetDeviceIDs = get_devices;
  layer.clGetDeviceInfo = get_device_info;
  layer.clRetainDevice = [](cl_device_id device) { return driver.clRetainDevice(undisguised(device)); };
  layer.clReleaseDevice = [](cl_device_id device) { return driver.clReleaseDevice(undisguised(device)); };
  layer.clCreateContext = create_context;
}

}  // namespace spy

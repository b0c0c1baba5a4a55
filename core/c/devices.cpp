#include "c/boundary.hpp"

using namespace anygpu::detail::c;

struct anygpu_device_list {
  std::vector<anygpu::DeviceInfo> devices;
};

namespace {

void describe_device(const anygpu::DeviceInfo& device, anygpu_device_info* info) {
  hand_back({.id = device.id.c_str(),
             .name = device.name.c_str(),
             .driver = device.driver.c_str(),
             .family = device.family.c_str(),
             .max_buffer_bytes = device.max_buffer_bytes,
             .is_gpu = device.is_gpu},
            info, "info");
}

}  // namespace

anygpu_error* anygpu_device_list_create(anygpu_device_list** list, size_t* count) {
  return catching([&] {
    required(list, "list");
    required(count, "count");
    *list = new anygpu_device_list{anygpu::Device::list().devices};
    *count = (*list)->devices.size();
  });
}

anygpu_error* anygpu_device_list_get(const anygpu_device_list* list, size_t index, anygpu_device_info* info) {
  return catching([&] { describe_device(item_of(required(list, "list").devices, index, "device"), info); });
}

void anygpu_device_list_free(anygpu_device_list* list) { delete list; }

anygpu_error* anygpu_device_open(const anygpu_options* options, anygpu_device** device) {
  return catching([&] {
    required(device, "device");
    const anygpu::SessionOptions chosen = session_options(received(options));
    *device = new anygpu_device{anygpu::Device(chosen.device, chosen.device_options)};
  });
}

anygpu_error* anygpu_device_get_info(const anygpu_device* device, anygpu_device_info* info) {
  return catching([&] { describe_device(required(device, "device").device.info(), info); });
}

void anygpu_device_free(anygpu_device* device) { delete device; }

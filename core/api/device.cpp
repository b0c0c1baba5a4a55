#include "anygpu/device.hpp"

#include "runtime/registry.hpp"

namespace anygpu {

Device::Device(std::string_view id, const DeviceOptions& options)
    : backend_(detail::open_backend(id, options, {})) {}

Device::Device(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}

DeviceList Device::list() { return detail::list_devices(); }

const DeviceInfo& Device::info() const { return backend_->capabilities().info; }

std::string_view version() { return ANYGPU_VERSION; }

}  // namespace anygpu

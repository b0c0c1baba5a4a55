#pragma once

#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#define VULKAN_HPP_NO_STRUCT_SETTERS
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SMART_HANDLE
#include <vulkan/vulkan_raii.hpp>

#include "base/fail.hpp"
#include "device/driver_use.hpp"

namespace anygpu::detail::vulkan {

/// Vulkan is in use for as long as an instance exists.
inline constinit DriverUse driver_use("Vulkan");

/// Calls `action`, and turns Vulkan's exceptions into DeviceError. Their text names the call and its result.
template <class Action>
auto guarded(Action action) {
  driver_use.require_usable();
  try {
    return action();
  } catch (const vk::OutOfDeviceMemoryError& error) {
    fail<DeviceError>("Vulkan failed: {}; try smaller inputs or another device", error.what());
  } catch (const vk::DeviceLostError& error) {
    fail<DeviceError>("Vulkan failed: {}; the driver has lost the GPU, so restart the program", error.what());
  } catch (const vk::Error& error) {
    fail<DeviceError>("Vulkan failed: {}", error.what());
  }
}

}  // namespace anygpu::detail::vulkan

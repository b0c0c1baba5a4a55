#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "anygpu/export.hpp"
#include "anygpu/types/device.hpp"

namespace anygpu {

namespace detail {
class Backend;
}  // namespace detail

/// A handle to an open device. Handles opened with the same id and options share one device.
class ANYGPU_API Device {
 public:
  /// Opens "auto", "opencl[:N]", "vulkan[:N]" or "host". Throws DeviceError if it is absent.
  explicit Device(std::string_view id, const DeviceOptions& options = {});

  static DeviceList list();

  const DeviceInfo& info() const;

 private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<detail::Backend> backend);

  std::shared_ptr<detail::Backend> backend_;
};

/// The library's version, such as "0.1.0".
ANYGPU_API std::string_view version();

}  // namespace anygpu

#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "anygpu/export.hpp"
#include "device/backend.hpp"

namespace anygpu::detail {

using Warn = std::function<void(const std::string&)>;

DeviceList list_devices();

/// What `anygpu devices` shows.
struct DeviceSurvey {
  std::vector<Capabilities> devices;
  std::vector<std::string> problems;  ///< Why an API offers no device.
  bool is_built_with_matrices = false;
};

ANYGPU_API DeviceSurvey survey_devices();

/// Opens one device, or shares it if it is open already. `warn` is told if "auto" passes over a GPU or finds
/// none.
BackendPtr open_backend(std::string_view id, const DeviceOptions& options, const Warn& warn);

/// The devices of a comma-separated list that open, then the host. Without fallback, only the first.
std::vector<BackendPtr> open_preferred(std::string_view list, bool fallback, const DeviceOptions& options,
                                       const Warn& warn);

/// A host device without threads, for tensors that live on the host and for folding constants.
BackendPtr plain_host();

}  // namespace anygpu::detail

#pragma once

#include <filesystem>
#include <string>

#include "os/child_pipe.hpp"
#include "records.hpp"

// The parts of a report that use a driver. Each runs in a child process of its own, and if that crashes,
// hangs or throws, its result is {"problem": TEXT}.
namespace anygpu::cli {

/// As `describe_devices` gives it.
Json devices_from_child();

/// A built-in layer, or else a model, to check against the host and to profile.
struct Workload {
  std::string layer;
  std::filesystem::path model;
  std::string precision = "f32";
};

/// Has a row of the table of layers under "record", and the device's "ceilings". A model also has its
/// "profile" as text. A result that differs from the host's is a problem too.
Json measured_in_child(const std::string& device, const Workload& workload, bool remeasures_ceilings);

detail::os::ChildWork report_work();

}  // namespace anygpu::cli

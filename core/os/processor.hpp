#pragma once

#include <filesystem>
#include <span>
#include <vector>

namespace anygpu::detail::os {

/// How many cores this process may run on.
int usable_cores();

/// The usable cores without the slowest kind, if that is much slower than the fastest. Empty if all are
/// alike.
std::vector<int> big_cores();
/// The same for these cores, by the capacities that Linux lists under `folder`.
std::vector<int> big_cores(std::span<const int> cores, const std::filesystem::path& folder);

/// Keeps the calling thread on these cores, if the system allows it.
void stay_on_cores(std::span<const int> cores);

/// False on any CPU but a 64-bit Arm with the instruction SDOT.
bool has_arm_dot_product();

}  // namespace anygpu::detail::os

#pragma once

#include <string>
#include <vector>

#include "anygpu/profile.hpp"

namespace anygpu::cli {

/// A profile as tables, with its `top` costliest launches, or all for 0.
std::string profile_text(const Profile& profile, std::size_t top);

/// What launches add up to in one run.
struct LaunchSum {
  void add(const Profile::Launch& launch);

  double calls = 0;
  double ms = 0;
  double least_ms = 0;  ///< At the device's ceilings.
  double flops = 0;
  double bytes = 0;
};

LaunchSum sum_of(const std::vector<Profile::Launch>& launches);

std::string registers_and_spills(const Profile::Launch& launch);

}  // namespace anygpu::cli

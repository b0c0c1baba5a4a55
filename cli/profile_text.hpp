#pragma once

#include <string>

#include "anygpu/profile.hpp"

namespace anygpu::cli {

/// A profile as tables, with its `top` costliest launches, or all for 0.
std::string profile_text(const Profile& profile, std::size_t top);

double ms_per_run(const Profile::Launch& launch);
std::string registers_and_spills(const Profile::Launch& launch);

}  // namespace anygpu::cli

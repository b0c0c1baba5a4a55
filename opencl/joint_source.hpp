#pragma once

#include <span>
#include <string>

#include "device/command.hpp"

namespace anygpu::detail::opencl {

/// Variants of one vector width as one program, since a driver spends much of each build on its own headers.
std::string joint_source(std::span<const KernelVariant> variants);

/// What the kernel of the variant at this position is called there.
std::string joint_name(const KernelVariant& variant, std::size_t position);

}  // namespace anygpu::detail::opencl

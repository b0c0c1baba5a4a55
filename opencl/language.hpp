#pragma once

#include <string_view>

#include "api.hpp"

namespace anygpu::detail::opencl {

/// The OpenCL C in which a device's kernels are built.
struct Language {
  std::string_view options;  ///< For the compiler.
  bool has_subgroups;
};

/// OpenCL C 1.2, unless a later one brings subgroups.
Language language_of(cl_device_id device);

}  // namespace anygpu::detail::opencl

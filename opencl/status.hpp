#pragma once

#include <string>

#include "api.hpp"

namespace anygpu::detail::opencl {

/// The name of an error code, such as "CL_OUT_OF_RESOURCES". An extension's or a library's has only a number.
std::string name_of_status(cl_int status);

}  // namespace anygpu::detail::opencl

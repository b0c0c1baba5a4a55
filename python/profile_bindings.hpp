#pragma once

#include <nanobind/nanobind.h>

namespace anygpu {

void bind_profile(nanobind::module_& module);

}  // namespace anygpu

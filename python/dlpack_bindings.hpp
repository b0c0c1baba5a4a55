#pragma once

#include <nanobind/nanobind.h>

namespace anygpu {

void bind_dlpack(nanobind::module_& module);

}  // namespace anygpu

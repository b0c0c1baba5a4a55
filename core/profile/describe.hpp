#pragma once

#include "anygpu/profile.hpp"
#include "select/select.hpp"

namespace anygpu::detail {

/// Fills in what the step alone says: its kernel, variant, shapes and amount of work.
Profile::Launch describe_step(const Step& step);

}  // namespace anygpu::detail

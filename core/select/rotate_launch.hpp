#pragma once

#include <span>

#include "select/select.hpp"

namespace anygpu::detail {

/// Makes companions of the Rotates that follow each other, as those of a layer's queries, keys and values do.
void share_rotation_launches(std::span<Legalized> instructions);

Step rotate_launch(const Instruction& rotation, const Function& function, const Target& target);

}  // namespace anygpu::detail

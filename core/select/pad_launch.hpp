#pragma once

#include "select/select.hpp"

namespace anygpu::detail {

Step pad_launch(const Instruction& pad, const Function& function, const Target& target);

}  // namespace anygpu::detail

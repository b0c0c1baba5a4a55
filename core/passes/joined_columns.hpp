#pragma once

#include <span>

#include "ir/function.hpp"

namespace anygpu::detail {

/// A constant that holds these constant matrices side by side. They have one height, and one form of 8 bits
/// or more that is not the blocked one. Its key follows from theirs, and nothing is copied until it is
/// uploaded.
ConstantPtr joined_columns(std::span<const View> matrices, const Function& function);

}  // namespace anygpu::detail

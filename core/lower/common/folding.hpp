#pragma once

#include <functional>

#include "ir/function.hpp"

namespace anygpu::detail {

/// Runs a function that reads only constants, and returns its one output.
using Evaluator = std::function<ConstantPtr(Function)>;

/// The constant that these instructions of `owner` write, given that they read only constants.
///
/// Small results, such as shapes, are computed at once. What is made from a weight is only described, and is
/// keyed by that description. It is computed when the first plan uploads it, and later plans find it there.
ConstantPtr fold(std::vector<Instruction> writers, const Function& owner, const Evaluator& evaluate);

}  // namespace anygpu::detail

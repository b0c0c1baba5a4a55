#pragma once

#include <vector>

#include "conform/cases.hpp"

// Most kernel cases compile a variant that another case compiles too, and compiling is nearly all their time.
namespace anygpu::test {

/// Chooses cases that between them run each variant, meaning each kernel with each combination of settings,
/// and each scalar function on each type. Their kernels are compiled ahead, in few programs.
std::vector<detail::conform::Case> covering_cases(detail::Backend& backend);

/// Makes the device compile these kernels together. They must have one vector width.
void compile_together(const std::vector<detail::Launch>& launches, detail::Backend& backend);

}  // namespace anygpu::test

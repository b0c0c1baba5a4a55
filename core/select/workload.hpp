#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ir/function.hpp"

namespace anygpu::detail {

/// What a step does, for profiles and debug labels.
struct Workload {
  std::vector<int> nodes;
  bool is_helper = false;  ///< It only prepares an operand for a later step.
  std::string_view primitive;
  std::vector<Shape> shapes;  ///< Of the inputs, then the output.
  Index flops = 0;
  Index bytes = 0;  ///< The least that it must read and write.
};

/// One for each of the `parts` that `legalize` made of `whole`. They share the FLOPs that the direct
/// algorithm needs for `whole`, so a faster algorithm shows as a higher rate.
std::vector<Workload> workloads_of(const Instruction& whole, std::span<const Instruction> parts,
                                   const Function& function);

/// An estimate of the time that a step takes, in FLOPs.
inline double cost_of(const Workload& workload) {
  constexpr double flops_per_byte = 8;  // Moving a byte takes about as long as this many.
  return static_cast<double>(workload.flops) + flops_per_byte * static_cast<double>(workload.bytes);
}

}  // namespace anygpu::detail

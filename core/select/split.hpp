#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "ir/function.hpp"

namespace anygpu::detail {

/// The first byte and the size of the aligned part of its array that a kernel may touch through `view`.
std::pair<std::size_t, std::size_t> byte_range_of(const View& view, DataType form);
inline std::pair<std::size_t, std::size_t> byte_range_of(const View& view) {
  return byte_range_of(view, compute_type(view.type));
}

/// Two instructions that together do the same, if some operand spans more than `limit` bytes and cutting
/// helps. Otherwise none.
std::vector<Instruction> split_to_fit(const Instruction& instruction, const Function& function,
                                      std::size_t limit);

}  // namespace anygpu::detail

#pragma once

#include <vector>

#include "select/tuning.hpp"

namespace anygpu::detail {

/// Instructions that do the same as an Attention and suit the device better. Empty if it is right as it is.
std::vector<Instruction> attention_in_parts(const Instruction& attention, Function& function,
                                            const Target& target);

/// Whether an Attention with one binding too many finds its lengths right after its queries.
inline bool has_lengths_among_queries(const Instruction& attention) {
  return std::get<Attention>(attention.primitive).length_offset &&
         attention.inputs.back().storage == attention.inputs[0].storage;
}

}  // namespace anygpu::detail

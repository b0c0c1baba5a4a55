#pragma once

#include "ir/function.hpp"

namespace anygpu::detail {

/// The panels that ir/panels.hpp describes, which take `words` words in all.
std::vector<std::byte> packed_words(const Constant& constant, const WordPacking& packing, Index words);

}  // namespace anygpu::detail

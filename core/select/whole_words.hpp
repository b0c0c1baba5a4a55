#pragma once

#include <span>

#include "select/select.hpp"

namespace anygpu::detail {

/// For devices that store only whole 32-bit words. If a kernel would write a part of a narrow array's word,
/// that array is first written wide, and one more launch packs it. No two work-items then write one word.
void write_whole_words(std::span<Legalized> instructions, Function& function);

}  // namespace anygpu::detail

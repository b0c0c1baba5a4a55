#pragma once

#include <optional>

#include "ir/function.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail {

/// For a MatMul or a Conv whose weights are bytes to multiply by bytes, or are blocked in a way that the
/// kernels can decode. The first `batch_axes` axes of the weights count separate GEMMs. The width is left
/// open.
std::optional<WordPacking> word_packing_for(const Instruction& gemm, Index batch_axes,
                                            const Function& function, const Tuning& tuning);

/// The same for blocked weights alone.
std::optional<WordPacking> blocked_packing_for(const View& weights, Index batch_axes,
                                               const Function& function);

/// Adds the panels to the function, as uint32 [batch..., panel count, rows, width].
View add_word_panels(const View& weights, const WordPacking& packing, Function& function);

}  // namespace anygpu::detail

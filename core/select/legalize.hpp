#pragma once

#include <vector>

#include "ir/function.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail {

/// Rewrites an instruction, with helper instructions before it, into the forms that kernels take. Scratch
/// arrays and packed weights are added to `function`. Afterwards every output's last axis is its columns,
/// and:
///
///   MatMul     [batch..., M, K] with unit columns, and panels [batch..., panel count, K, panel width].
///              ir/panels.hpp describes panels of words, whose rows are fewer than K.
///              If it is `by_library`, two plain matrices.
///   Conv       An image with unit columns, and panels [groups, panel count, taps * C, panel width].
///              On a device with pointers, also a pixel that stands for the padding.
///   Depthwise  An image with unit columns, and weights [taps, C].
///   Pool       An image with unit columns.
///   Reduce     [rows..., columns, length], with one column if the lanes should run along the length.
///   Gather     A third input: the words of an IndexFault.
///   Scatter    Indices and updates [outer, inner, count], which are applied in place to the output
///              [outer, inner, choices, 1]. A third input may list the updates in the order of their indices.
std::vector<Instruction> legalize(Instruction instruction, Function& function, const Target& target);

/// Whether the rows of `layout` are contiguous, and each starts at a multiple of so many elements.
bool has_aligned_rows(const Layout& layout, Index alignment);

/// Whether they can be loaded as vectors.
inline bool has_vector_rows(const Layout& layout, const Capabilities& capabilities) {
  return has_aligned_rows(layout, capabilities.vector_alignment);
}

/// Whether they can also be stored as vectors of four, with no ragged end.
inline bool has_whole_vectors(const Layout& layout, const Capabilities& capabilities) {
  return has_vector_rows(layout, capabilities) && layout.size(-1) % 4 == 0;
}

}  // namespace anygpu::detail

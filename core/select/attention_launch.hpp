#pragma once

#include "select/launch_builder.hpp"
#include "select/repack.hpp"

namespace anygpu::detail {

/// The sums of a longer head would not fit in a team's registers.
inline constexpr Index largest_head = 256;

/// The columns at the end of a share's result, which start with its peak and its total.
inline Index statistics_width(Index lanes) { return std::max<Index>(lanes, 2); }

/// False for heads that are too large for the kernel, and on a device that is too small for it.
bool suits_attention_kernel(const Instruction& attention, const Target& target);

/// Among how many groups the keys must be shared out, for a few queries to keep the device busy.
Index shares_of_keys(const Instruction& attention, const Target& target);

/// Copies the queries, keys or values whose heads are not contiguous, if the kernel would read them often.
void pack_attention(Instruction& attention, Repacker& repacker, const Target& target);

/// On a CPU each lane takes a query, and a work-item so many vectors of them.
inline Index query_vectors_for(Index queries, Index lanes) { return queries > lanes ? 2 : 1; }

/// For weighted_mean.h.
void declare_undefined_rows(LaunchBuilder& launch, Attention::Undefined undefined);

Step attention_launch(const Instruction& attention, const Function& function, const Target& target);

}  // namespace anygpu::detail

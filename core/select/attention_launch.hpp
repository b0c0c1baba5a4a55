#pragma once

#include "select/repack.hpp"
#include "select/select.hpp"

namespace anygpu::detail {

/// Copies the queries, keys or values whose heads are not contiguous, if the kernel would read them often.
void pack_attention(Instruction& attention, Repacker& repacker, const Target& target);

/// Throws UnsupportedError for heads that are too large for the kernel, as well as past the device's limits.
Step attention_launch(const Instruction& attention, const Function& function, const Target& target);

}  // namespace anygpu::detail

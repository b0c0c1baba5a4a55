#pragma once

#include "base/bytes.hpp"
#include "offload/offload.hpp"

namespace anygpu::detail {

/// The same bytes, to outlast their owner. A plan for a new shape may pack them anew, so they must be kept,
/// but a mapped file needs no memory for that. Those that no file holds go to a nameless one in `folder`, or
/// stay in memory if they are few or it cannot be written.
std::vector<SharedBytes> kept_weights(std::span<const Excerpt::Weight> weights,
                                      const std::filesystem::path& folder);

}  // namespace anygpu::detail

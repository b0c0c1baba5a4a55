#pragma once

#include "host/products.hpp"
#include "ir/panels.hpp"

namespace anygpu::detail::host {

/// One panel in the blocked form.
struct BlockedPanel {
  const Panels& format;
  const Words* words;
  Index width;
  Index taps;
  Index k_per_tap;
};

/// The loops over blocked weights, for the best instruction set that this CPU has.
struct BlockedLoops {
  /// To [taps * k_per_tap, width].
  void (*decode_panel)(const BlockedPanel&, float* weights);
  /// One row by a panel. `taps` are a tile's pointers.
  void (*multiply_row)(const BlockedPanel&, const float* const* taps, float* sums);
};

const BlockedLoops& blocked_loops();

}  // namespace anygpu::detail::host

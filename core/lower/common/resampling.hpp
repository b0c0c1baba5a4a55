#pragma once

#include "lower/common/builder.hpp"
#include "lower/common/resize_taps.hpp"

namespace anygpu::detail {

/// Replaces an axis by the weighted sums that the taps name. With `skip_zeros`, a tap of no weight adds
/// nothing even where it meets an infinity.
Value resample_axis(const Value& x, Index axis, const ResizeTaps& taps, bool skip_zeros = false);

}  // namespace anygpu::detail

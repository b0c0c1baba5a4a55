#pragma once

#include "lower/common/builder.hpp"
#include "lower/common/resize_taps.hpp"

namespace anygpu::detail {

/// Replaces an axis by the weighted sums that the taps name. With `skip_zeros`, a tap of no weight adds
/// nothing even where it meets an infinity.
Value resample_axis(const Value& x, Index axis, const ResizeTaps& taps, bool skip_zeros = false);

/// The taps of the gradient, for taps that read `inputs` positions. Short lists are filled with weights of 0.
ResizeTaps transposed(const ResizeTaps& taps, Index inputs);

}  // namespace anygpu::detail

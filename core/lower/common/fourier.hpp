#pragma once

#include "lower/common/builder.hpp"

namespace anygpu::detail {

/// The discrete Fourier transform along an axis, with no scaling in either direction. The first axis of `x`
/// holds its real part and perhaps its imaginary one, and that of the result holds both.
Value fourier_transform(const Value& x, Index axis, bool inverse = false);

}  // namespace anygpu::detail

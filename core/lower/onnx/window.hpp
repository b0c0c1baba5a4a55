#pragma once

#include "lower/common/call.hpp"
#include "lower/common/geometry.hpp"

namespace anygpu::detail {

/// The attributes of Conv and of its quantised forms, for the op table.
inline constexpr std::string_view convolution_attributes =
    "auto_pad dilations group kernel_shape pads strides";

/// From the attributes of a convolution or a pool.
WindowRule window_rule(const Call& in);

}  // namespace anygpu::detail

#pragma once

#include "lower/common/geometry.hpp"
#include "lower/common/resize_taps.hpp"

// The gradients of convolutions, pools and resizing. Each pixel gathers from the windows or taps that read
// it, so no two work-items write to one place.
namespace anygpu::detail::onednn {

/// Throws ModelError unless `gradient` has the shape of the forward op's result.
void check_gradient(const Geometry& geometry, const Value& gradient, Index batch, Index channels, Index rank);

/// The gradients of a `convolution` with respect to its image and its weights, given that of its result.
Value data_gradient(WindowRule rule, const Value& gradient, const Value& weights, const Shape& image);
Value weight_gradient(WindowRule rule, const Value& image, const Value& gradient, const Shape& weights);

/// The gradients of the two pools with respect to the image. These take and give gradients as [N, D, H, W,
/// C].
Value sum_pool_gradient(const Value& gradient, const Geometry& geometry);
Value max_pool_gradient(const Value& x, const Value& gradient, const Geometry& geometry);

/// The taps of the gradient, for taps that read `inputs` positions. Short lists are filled with weights of 0.
ResizeTaps transposed(const ResizeTaps& taps, Index inputs);

}  // namespace anygpu::detail::onednn

#pragma once

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onednn/op_tables.hpp"

// What the lowerings of oneDNN's ops share. They compute in float32, and each result is then cast to the type
// that its node declares.
namespace anygpu::detail::onednn {

inline Value real(const Call& in, Input input) {
  require_float(in[input]);
  return cast(in[input], in[input].type == DataType::float64 ? DataType::float64 : DataType::float32);
}

inline Index channel_axis(const Call& in, const Value& x) {
  require_rank(x, 2, max_rank);
  return in.choice("data_format", {"NXC", "NCX"}) == "NXC" ? x.rank() - 1 : 1;
}

/// An input as [N, C, spatial...], and the way back.
inline Value image(const Call& in, Input input) {
  return move_axis(real(in, input), channel_axis(in, in[input]), 1);
}
inline Value in_format(const Call& in, const Value& image) {
  return move_axis(image, 1, channel_axis(in, image));
}

/// An input that must have the shape of `other`, as a gradient has that of its tensor.
inline Value shaped_like(const Call& in, Input input, Input other) {
  if (in[input].shape() != in[other].shape()) {
    fail<ModelError>("{} must have the shape of {}, {}, but it has {}", input.label(), other.label(),
                     describe(in[other].shape()), describe(in[input].shape()));
  }
  return real(in, input);
}

inline Shape all_but(Index axis, const Value& x) {
  Shape axes = all_axes(x.rank());
  axes.erase(axes.begin() + axis);
  return axes;
}

}  // namespace anygpu::detail::onednn

// MediaPipe's custom ops. Its images are channels-last, and its matrices map (x, y, 0, 1) by their first two
// rows.
#include "base/fail.hpp"
#include "lower/armnn/operands.hpp"
#include "lower/armnn/window.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pooling.hpp"
#include "lower/common/resampling.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

const Value& float_image(const Call& in, Input input) {
  require_rank(in[input], 4, 4);
  require_float(in[input]);
  return in[input];
}

Outputs transposed_convolution_with_bias(const Call& in) {
  const Value& x = float_image(in, 0);
  const Value& weights = float_image(in, 1);
  WindowRule rule = layer_window(in);
  const Shape strides = checked_list("strides", rule.strides, 2, 1);
  for (Index axis = 0; axis < 2 && rule.padding != "NOTSET"; ++axis) {
    const Index total =
        std::max<Index>(weights.size(1 + axis) - (x.size(1 + axis) - 1) % strides[axis] - 1, 0);
    rule.pads[axis] = total / 2;
    rule.pads[2 + axis] = total - total / 2;
  }
  rule.padding = "NOTSET";
  const Value y = transposed_convolution(rule, move_axis(x, -1, 1), move_axis(weights, -1, 0));
  return move_axis(y + per_channel(in[2], y), 1, -1);
}

/// Where the windows start along an axis of the image, shaped to broadcast against [batch, down, across,
/// channels].
Value window_starts(Builder& builder, Index axis, Index count, Index stride, Index pad) {
  return iota(builder, count, 2 - axis) * static_cast<double>(stride) - static_cast<double>(pad);
}

/// An index is the row-major position within its window, as a float to which 0.1 is added.
Outputs max_pool_with_argmax(const Call& in) {
  const Value x = move_axis(float_image(in, 0), -1, 1);
  const Geometry geometry(layer_window(in), x.shape());
  const Window& window = geometry.window;
  const Value maxima = pool(Fn::max, x, geometry);
  const Value pixel = squeeze(first_maxima(x, maxima, geometry), {1});
  const auto width = static_cast<double>(x.size(3));
  const auto start = [&](Index axis) {
    return window_starts(in.builder(), axis, geometry.output[1 + axis], window.stride[1 + axis],
                         window.pad[1 + axis]);
  };
  const Value row = pixel / width;
  const Value index =
      (row - start(0)) * static_cast<double>(window.size[2]) + (pixel - row * width - start(1));
  return {{activated(in, squeeze(maxima, {1})), cast(index, x.type) + 0.1}};
}

Outputs max_unpooling(const Call& in) {
  const Value& x = float_image(in, 0);
  const Value index = cast(broadcast_to(float_image(in, 1), x.shape()), DataType::int32);
  const WindowRule rule = layer_window(in);
  const Shape size = checked_list("window sizes", rule.size, 2, 1);
  const Shape strides = checked_list("strides", rule.strides, 2, 1);
  const Shape shape{x.size(0), x.size(1) * size[0], x.size(2) * size[1], x.size(3)};
  if (!std::in_range<std::int32_t>(element_count({shape[1], shape[2]})))
    fail<UnsupportedError>("an output of {} has too many pixels", describe(shape));
  const Value row = index / static_cast<double>(size[1]);
  const std::array within{row, index - row * static_cast<double>(size[1])};
  Value pixel = like(index, 0);
  Value is_inside = in.builder().scalar(1, DataType::boolean);
  for (Index axis = 0; axis < 2; ++axis) {
    const Index count = x.size(1 + axis);
    const Index pad = std::max<Index>((count - 1) * (strides[axis] - size[axis]) / 2, 0);
    const Value at = window_starts(in.builder(), axis, count, strides[axis], pad) + within[axis];
    const auto length = static_cast<double>(shape[1 + axis]);
    is_inside = is_inside & (at > -1) & (at < length);
    pixel = pixel * length + at;
  }
  const Shape flat{x.size(0), x.size(1) * x.size(2), x.size(3)};
  return reshape(scatter({}, broadcast_to(like(x, 0), {shape[0], shape[1] * shape[2], shape[3]}),
                         reshape(where(is_inside, pixel, like(pixel, -1)), flat), reshape(x, flat), 1),
                 shape);
}

/// `x` and `y` are [batch, down, across].
Value bilinear(const Value& images, const Value& x, const Value& y) {
  return sample(images, iota(*images.builder, images.size(0), 2),
                {linear_taps(y, images.size(1)), linear_taps(x, images.size(2))});
}

Outputs resampler(const Call& in) {
  const Value& images = float_image(in, 0);
  const Value& points = float_image(in, 1);
  if (points.size(0) != images.size(0) || points.size(3) != 2)
    fail<ModelError>("expected points [{}, down, across, 2], found {}", images.size(0),
                     describe(points.shape()));
  return bilinear(images, squeeze(slice(points, 3, 0, 1), {3}), squeeze(slice(points, 3, 1, 1), {3}));
}

/// One coordinate of points after the matrix, which is the second input. The points have three axes.
Value transformed(const Call& in, Index row, const Value& x, const Value& y) {
  const Value matrices = reshape(in[1], {in[0].size(0), 1, 16});
  const auto entry = [&](Index column) { return slice(matrices, 2, 4 * row + column, 1); };
  return entry(0) * x + entry(1) * y + entry(3);
}

/// The matrix maps the centres of the output's pixels to the input. Where one falls outside, it gives 0.
Outputs transform_tensor_bilinear(const Call& in) {
  const Value& images = float_image(in, 0);
  const auto centres = [&](const char* size, Index trailing_axes) {
    return cast(iota(in.builder(), in.required<Index>(size), trailing_axes), images.type) + 0.5;
  };
  const auto source = [&](Index row) {
    return transformed(in, row, centres("output_width", 0), centres("output_height", 1)) - 0.5;
  };
  const Value x = source(0);
  const Value y = source(1);
  const Value is_outside = (x < 0) | (x > static_cast<double>(images.size(2) - 1)) | (y < 0) |
                           (y > static_cast<double>(images.size(1) - 1));
  return bilinear(images, where(is_outside, like(x, -2), x), y);
}

Outputs transform_landmarks(const Call& in) {
  const Value& points = in[0];
  require_rank(points, 3, 3);
  if (points.size(2) != 2 && points.size(2) != 3)
    fail<ModelError>("expected landmarks of 2 or 3 coordinates, found the shape {}",
                     describe(points.shape()));
  const Value x = slice(points, 2, 0, 1);
  const Value y = slice(points, 2, 1, 1);
  return concat({transformed(in, 0, x, y), transformed(in, 1, x, y), slice(points, 2, 2, points.size(2) - 2)},
                2);
}

/// The matrix of a crop that is turned with the line between two landmarks, and covers a subset of them.
Outputs landmarks_to_matrix(const Call& in) {
  require_rank(in[0], 3, 3);
  require_float(in[0]);
  const Index batch = in[0].size(0);
  const Value points =
      reshape(in[0], {batch, in[0].layout.axes(1, 3).count() / 3, 3}) * in.real("multiplier", 1);
  const auto picked = [&](const Shape& numbers) { return gather(points, in.builder().integers(numbers), 1); };
  const Value line =
      picked({in.required<Index>("right_rotation_idx")}) - picked({in.required<Index>("left_rotation_idx")});
  const Value angle =
      in.real("target_rotation_radians", 0) - atan2(slice(line, 2, 1, 1), slice(line, 2, 0, 1));
  const Value cosine = apply(Fn::cos, {angle});
  const Value sine = apply(Fn::sin, {angle});

  // Along each of the crop's own axes: where its corner lies, and how long one of its pixels is.
  const auto extent = [&](const Value& along, const char* scale, const char* pixels) {
    const Value low = reduce(Fn::min, along, {1});
    const Value high = reduce(Fn::max, along, {1});
    const Value length = (high - low) * in.real(scale, 1);
    return std::pair((low + high - length) / 2, length / static_cast<double>(in.required<Index>(pixels)));
  };
  const Value subset = picked(in.required<Shape>("subset_idxs"));
  const Value x = slice(subset, 2, 0, 1);
  const Value y = slice(subset, 2, 1, 1);
  const auto [left, across] = extent(cosine * x - sine * y, "scale_x", "output_width");
  const auto [top, down] = extent(sine * x + cosine * y, "scale_y", "output_height");
  const Value zero = broadcast_to(like(x, 0), angle.shape());
  const Value last_rows =
      broadcast_to(numbers(in.builder(), {0, 0, 1, 0, 0, 0, 0, 1}, x.type), {batch, 1, 8});
  return reshape(concat({cosine * across, sine * down, zero, cosine * left + sine * top, -sine * across,
                         cosine * down, zero, cosine * top - sine * left, last_rows},
                        2),
                 {batch, 4, 4});
}

constexpr std::string_view pool_attributes = "activation padding size_x size_y stride_x stride_y";

constexpr OpRow mediapipe_rows[] = {
    {"mediapipe.Convolution2DTransposeBias", 3, 3, "padding stride_x stride_y",
     transposed_convolution_with_bias},
    {"mediapipe.MaxPoolingWithArgmax2D", 1, 1, pool_attributes, max_pool_with_argmax},
    {"mediapipe.MaxUnpooling2D", 2, 2, pool_attributes, max_unpooling},
    {"mediapipe.Resampler", 2, 2, "", resampler},
    {"mediapipe.TransformTensorBilinear", 2, 2, "output_height output_width", transform_tensor_bilinear},
    {"mediapipe.TransformLandmarks", 2, 2, "", transform_landmarks},
    {"mediapipe.Landmarks2TransformMatrix", 1, 1,
     "left_rotation_idx multiplier output_height output_width right_rotation_idx scale_x scale_y subset_idxs "
     "target_rotation_radians",
     landmarks_to_matrix},
};

}  // namespace

std::span<const OpRow> mediapipe_ops() { return mediapipe_rows; }

}  // namespace anygpu::detail

// TFLite's convolutions over three axes.
#include "lower/armnn/operands.hpp"
#include "lower/armnn/window.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/movement.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

WindowRule volume_rule(const Call& in) {
  require_rank(in[0], 5, 5);
  require_rank(in[1], 5, 5);
  WindowRule rule = layer_window(in);
  rule.strides.insert(rule.strides.begin(), in.integer("stride_z", 1));
  rule.dilations.insert(rule.dilations.begin(), in.integer("dilation_z", 1));
  rule.pads.clear();
  return rule;
}

/// Both kinds of filter are [depth, height, width, two axes of channels], which ONNX has in the reverse
/// order.
Value volume_filters(const Call& in) { return permute(in[1], {4, 3, 0, 1, 2}); }

Value finished_volume(const Call& in, const Value& channels_first) {
  const Value y = move_axis(channels_first, 1, -1);
  return activated(in, in.has(2) ? y + reshape(in[2], {y.size(-1)}) : y);
}

Outputs conv_3d(const Call& in) {
  const WindowRule rule = volume_rule(in);
  return finished_volume(in, convolution(rule, move_axis(in[0], -1, 1), volume_filters(in)));
}

/// Its padding is that of the convolution which would take its output to its input.
Outputs conv_3d_transpose(const Call& in) {
  WindowRule rule = volume_rule(in);
  const Shape shape = checked_list("sizes in 'output_shape'", in.integers({3, "output_shape"}), 5, 1);
  rule.size = slice_of(in[1].shape(), 0, 3);
  const Geometry forward(rule, joined({1, 1}, slice_of(shape, 1, 4)));
  if (forward.output_shape() != slice_of(in[0].shape(), 1, 4))
    fail<ModelError>("an input of {} cannot give an output of {}", describe(in[0].shape()), describe(shape));
  rule.padding = "NOTSET";
  Value y = transposed_convolution(rule, move_axis(in[0], -1, 1), volume_filters(in));
  for (Index axis = 0; axis < 3; ++axis) {
    const Index pad = forward.window.pad[axis];
    y = with_length(slice(y, 2 + axis, pad, y.size(2 + axis) - pad), 2 + axis, shape[1 + axis]);
  }
  return finished_volume(in, y);
}

constexpr std::string_view volume_attributes =
    "activation dilation_x dilation_y dilation_z padding stride_x stride_y stride_z";

constexpr OpRow volume_rows[] = {
    {"tflite.Conv3d", 2, 3, volume_attributes, conv_3d},
    {"tflite.Conv3dTranspose", 2, 4, volume_attributes, conv_3d_transpose},
};

}  // namespace

std::span<const OpRow> tflite_window_ops() { return volume_rows; }

}  // namespace anygpu::detail

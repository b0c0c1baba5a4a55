#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

#include "anygpu/ops.hpp"
#include "anygpu/types/activation.hpp"

/// Arm NN's layers, with its meanings and defaults. Each comment starts with the inputs, weights included.
/// They take float32, float16 and quantised tensors. A quantised result is encoded like the first input
/// unless `Op::giving` says otherwise. A quantised bias is int32, or int64 beside int16, scaled by the
/// input's scale times the weights'.
namespace anygpu::layer {

enum class DataLayout : std::uint8_t { nchw, nhwc };

struct Padding {
  std::int64_t left = 0, right = 0, top = 0, bottom = 0;
  bool operator==(const Padding&) const = default;
};

/// A size along the width and the height.
struct Extent {
  std::int64_t x = 0, y = 0;
  bool operator==(const Extent&) const = default;
};

/// The layers that have no fields.
template <class Tag>
struct Plain {
  bool operator==(const Plain&) const = default;
};

// x
using Abs = Plain<struct AbsTag>;
using Rsqrt = Plain<struct RsqrtTag>;
using Floor = Plain<struct FloorTag>;
using Quantize = Plain<struct QuantizeTag>;  ///< Of floats or of quantised values; needs `Op::giving`.
using Dequantize = Plain<struct DequantizeTag>;
using ConvertFp16ToFp32 = Plain<struct ConvertFp16ToFp32Tag>;
using ConvertFp32ToFp16 = Plain<struct ConvertFp32ToFp16Tag>;

// a, b, broadcast against each other
using Addition = Plain<struct AdditionTag>;
using Subtraction = Plain<struct SubtractionTag>;
using Multiplication = Plain<struct MultiplicationTag>;
using Division = Plain<struct DivisionTag>;
using Maximum = Plain<struct MaximumTag>;
using Minimum = Plain<struct MinimumTag>;
using Greater = Plain<struct GreaterTag>;
using Prelu = Plain<struct PreluTag>;  ///< b is the slope.

/// x, cell state, output state, then input weights, recurrent weights and biases, each for the input, forget,
/// cell and output gate -> cell state, output. x and the output are uint8 with the scale 1/128 and the zero
/// point 128, the cell state is int16 with the scale 2^-11, and the weights share one uint8 encoding.
using QuantizedLstm = Plain<struct QuantizedLstmTag>;

/// a, b -> bool
struct Comparison {
  enum Operation : std::uint8_t { equal, greater, greater_or_equal, less, less_or_equal, not_equal };
  Operation operation = equal;
  bool operator==(const Comparison&) const = default;
};

/// x -> int32 without the axis. The first extreme wins.
struct ArgMinMax {
  enum Function : std::uint8_t { min, max };
  Function function = min;
  std::int64_t axis = -1;
  bool operator==(const ArgMinMax&) const = default;
};

/// x
struct Mean {
  Shape axes;  ///< Empty: all.
  bool keep_dims = false;
  bool operator==(const Mean&) const = default;
};

/// x. A quantised result has the scale 1/256 and the lowest zero point, or for int16 1/32768 and 0.
struct Softmax {
  float beta = 1;
  std::int64_t axis = -1;
  bool operator==(const Softmax&) const = default;
};

/// x, weights [O, I, H, W] or for nhwc [O, H, W, I], bias if enabled
struct Convolution2d {
  Extent stride;  ///< Must be set.
  Padding padding;
  Extent dilation{1, 1};
  bool bias_enabled = false;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const Convolution2d&) const = default;
};

/// x, weights [M, I, H, W] in either layout, bias if enabled. The output channel is i * M + m.
struct DepthwiseConvolution2d {
  Extent stride;  ///< Must be set.
  Padding padding;
  Extent dilation{1, 1};
  bool bias_enabled = false;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const DepthwiseConvolution2d&) const = default;
};

/// As Convolution2d.
struct TransposeConvolution2d {
  Extent stride;  ///< Must be set.
  Padding padding;
  bool bias_enabled = false;
  DataLayout data_layout = DataLayout::nchw;
  Shape output_shape;  ///< If given, it takes the place of the right and bottom padding.
  bool operator==(const TransposeConvolution2d&) const = default;
};

/// x, which is flattened to rows, weights [in, out] or transposed, bias if enabled
struct FullyConnected {
  bool bias_enabled = false;
  bool transpose_weight_matrix = false;
  bool operator==(const FullyConnected&) const = default;
};

/// x. A window that holds only padding gives 0.
struct Pooling2d {
  enum Type : std::uint8_t { max, average, l2 };  ///< l2 is the root mean square.
  enum Rounding : std::uint8_t { floor, ceiling };
  enum PaddingMethod : std::uint8_t { ignore_value, exclude };  ///< Only the first counts padding in a mean.
  Type pool_type = max;
  Extent size;    ///< Must be set.
  Extent stride;  ///< Must be set.
  Padding padding;
  Rounding output_shape_rounding = floor;
  PaddingMethod padding_method = exclude;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const Pooling2d&) const = default;
};

/// x, mean, variance, beta, gamma
struct BatchNormalization {
  float eps = 1e-4F;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const BatchNormalization&) const = default;
};

/// x
struct InstanceNormalization {
  float gamma = 1;
  float beta = 0;
  float eps = 1e-12F;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const InstanceNormalization&) const = default;
};

/// x -> x / sqrt(max(the sum of squares over the channels, eps))
struct L2Normalization {
  float eps = 1e-12F;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const L2Normalization&) const = default;
};

/// x -> x / (k + alpha * the sum of squares within norm_size / 2) ^ beta
struct Normalization {
  enum ChannelType : std::uint8_t { across, within };
  enum MethodType : std::uint8_t { local_brightness, local_contrast };  ///< The second is unsupported.
  ChannelType norm_channel_type = across;
  MethodType norm_method_type = local_brightness;
  std::int64_t norm_size = 0;
  float alpha = 0;
  float beta = 0;
  float k = 0;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const Normalization&) const = default;
};

/// x
struct Resize {
  enum Method : std::uint8_t { bilinear, nearest_neighbor };
  Extent target;
  Method method = nearest_neighbor;
  bool align_corners = false;
  bool half_pixel_centers = false;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const Resize&) const = default;
};

/// x
struct Permute {
  Shape dim_mappings;  ///< Where each of the input's axes goes.
  bool operator==(const Permute&) const = default;
};

/// x
struct Reshape {
  Shape target_shape;  ///< Fully stated.
  bool operator==(const Reshape&) const = default;
};

/// one tensor or more, each with its own quantisation
struct Concat {
  std::int64_t axis = 0;
  std::vector<Shape> origins;  ///< Where each input starts. Empty: one after another.
  bool operator==(const Concat&) const = default;
};

/// x
struct Slice {
  Shape begin;
  Shape size;
  bool operator==(const Slice&) const = default;
};

/// x -> one result for each view
struct Splitter {
  std::vector<Slice> views;
  bool operator==(const Splitter&) const = default;
};

/// one tensor or more, of one shape
struct Stack {
  std::int64_t axis = 0;
  bool operator==(const Stack&) const = default;
};

/// x. Bit i of a mask refers to entry i of the lists.
struct StridedSlice {
  Shape begin;
  Shape end;
  Shape stride;
  std::int32_t begin_mask = 0;
  std::int32_t end_mask = 0;
  std::int32_t shrink_axis_mask = 0;
  std::int32_t ellipsis_mask = 0;
  std::int32_t new_axis_mask = 0;
  bool operator==(const StridedSlice&) const = default;
};

/// x
struct Pad {
  std::vector<std::array<std::int64_t, 2>> pad_list;  ///< Before and after, for each axis.
  float pad_value = 0;                                ///< The stored value, so the zero point gives a real 0.
  bool operator==(const Pad&) const = default;
};

/// x
struct SpaceToBatchNd {
  Extent block{1, 1};
  Padding padding;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const SpaceToBatchNd&) const = default;
};

/// x
struct BatchToSpaceNd {
  Extent block{1, 1};
  Padding crops;
  DataLayout data_layout = DataLayout::nchw;
  bool operator==(const BatchToSpaceNd&) const = default;
};

/// x
struct SpaceToDepth {
  std::int64_t block_size = 1;
  DataLayout data_layout = DataLayout::nhwc;
  bool operator==(const SpaceToDepth&) const = default;
};

/// x
struct DepthToSpace {
  std::int64_t block_size = 1;
  DataLayout data_layout = DataLayout::nhwc;
  bool operator==(const DepthToSpace&) const = default;
};

/// One time step: x, output state, cell state, then input weights, recurrent weights, peephole weights,
/// biases, the projection's weights and bias, and layer norm weights -> scratch, output state, cell state,
/// output. Each group is in the order input, forget, cell and output gate, and holds only what the flags
/// enable: CIFG has no input gate, and the cell gate has no peephole.
struct Lstm {
  enum Function : std::uint8_t { none = 0, relu = 1, relu6 = 3, tanh = 4, sigmoid = 6 };
  Function activation = relu;
  float cell_clip = 0;  ///< 0 is off.
  float projection_clip = 0;
  bool cifg_enabled = true;
  bool peephole_enabled = false;
  bool projection_enabled = false;
  bool projection_bias_enabled = false;
  bool layer_norm_enabled = false;
  bool operator==(const Lstm&) const = default;
};

using Any = std::variant<Abs, Activation, Addition, ArgMinMax, BatchNormalization, BatchToSpaceNd, Comparison,
                         Concat, ConvertFp16ToFp32, ConvertFp32ToFp16, Convolution2d, DepthToSpace,
                         DepthwiseConvolution2d, Dequantize, Division, ElementwiseUnary, Floor,
                         FullyConnected, Greater, InstanceNormalization, L2Normalization, Lstm, Maximum, Mean,
                         Minimum, Multiplication, Normalization, Pad, Permute, Pooling2d, Prelu, Quantize,
                         QuantizedLstm, Reshape, Resize, Rsqrt, Slice, Softmax, SpaceToBatchNd, SpaceToDepth,
                         Splitter, Stack, StridedSlice, Subtraction, TransposeConvolution2d>;

ANYGPU_API Op to_op(const Any& descriptor);

}  // namespace anygpu::layer

#include "formats/tflite_ops.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "anygpu/types/activation.hpp"

namespace anygpu::detail {
namespace tflite {
namespace {

using enum BuiltinOperator;
using enum Builtin::Quantized;
using layer::Activation;
using layer::ElementwiseUnary;

// These repeat enums of anygpu/layers.hpp, which lies in a higher layer.
enum class Comparison : std::uint8_t { equal, greater, greater_or_equal, less, less_or_equal, not_equal };
enum class Extreme : std::uint8_t { min, max };
enum class PoolType : std::uint8_t { max, average, l2 };

/// A bool or an enum.
constexpr BuiltinAttribute byte_option(const char* name, Slot slot, std::uint8_t fallback = 0) {
  return {name, BuiltinAttribute::byte_field, slot, fallback};
}
constexpr BuiltinAttribute int_option(const char* name, Slot slot, std::int32_t fallback = 0) {
  return {name, BuiltinAttribute::int_field, slot, fallback};
}
constexpr BuiltinAttribute float_option(const char* name, Slot slot) {
  return {name, BuiltinAttribute::float_field, slot};
}
constexpr BuiltinAttribute ints_option(const char* name, Slot slot) {
  return {name, BuiltinAttribute::ints_field, slot};
}

constexpr BuiltinAttribute long_option(const char* name, Slot slot) {
  return {name, BuiltinAttribute::long_field, slot};
}
constexpr BuiltinAttribute longs_option(const char* name, Slot slot) {
  return {name, BuiltinAttribute::longs_field, slot};
}
constexpr BuiltinAttribute floats_option(const char* name, Slot slot) {
  return {name, BuiltinAttribute::floats_field, slot};
}

template <class T>
  requires std::is_enum_v<T> || std::is_same_v<T, bool>
constexpr BuiltinAttribute fixed(const char* name, T value) {
  return {.name = name, .source = BuiltinAttribute::fixed_int, .integer = static_cast<std::int32_t>(value)};
}
constexpr BuiltinAttribute fixed(const char* name, float value) {
  return {.name = name, .source = BuiltinAttribute::fixed_float, .real = value};
}
constexpr BuiltinAttribute fixed(const char* name, const char* value) {
  return {.name = name, .source = BuiltinAttribute::fixed_text, .text = value};
}

constexpr BuiltinAttributes comparison(Comparison operation) {
  return {fixed("operation", operation), fixed("fixed_point", true)};
}

constexpr BuiltinAttributes pooling(PoolType type) {
  return {byte_option("padding", Pool2DOptions::padding),
          int_option("stride_x", Pool2DOptions::stride_w),
          int_option("stride_y", Pool2DOptions::stride_h),
          int_option("size_x", Pool2DOptions::filter_width),
          int_option("size_y", Pool2DOptions::filter_height),
          byte_option("activation", Pool2DOptions::fused_activation_function),
          fixed("pool_type", type)};
}

constexpr BuiltinAttributes reduction(const char* combine) {
  return {byte_option("keep_dims", ReducerOptions::keep_dims), fixed("combine", combine)};
}

constexpr BuiltinAttributes volume_window() {
  return {byte_option("padding", Conv3DOptions::padding),
          int_option("stride_z", Conv3DOptions::stride_d),
          int_option("stride_y", Conv3DOptions::stride_h),
          int_option("stride_x", Conv3DOptions::stride_w),
          int_option("dilation_z", Conv3DOptions::dilation_d_factor, 1),
          int_option("dilation_y", Conv3DOptions::dilation_h_factor, 1),
          int_option("dilation_x", Conv3DOptions::dilation_w_factor, 1),
          byte_option("activation", Conv3DOptions::fused_activation_function)};
}

constexpr int first_input_twice[] = {0, 0};
constexpr int swapped_inputs[] = {1, 0};
/// The data, the axis and the sizes.
constexpr int split_v_inputs[] = {0, 2, 1};
/// The data, the weights, the bias and the output's shape.
constexpr int transpose_conv_inputs[] = {2, 1, 3, 0};
/// The data, the output state and the cell state, and then all the weights and biases in TFLite's order.
constexpr int lstm_inputs[] = {0,  18, 19, 1,  2,  3,  4,  5,  6,  7,  8,  9,
                               10, 11, 12, 13, 14, 15, 16, 17, 20, 21, 22, 23};
/// The data and the state, and then the weights and the bias.
constexpr int rnn_inputs[] = {0, 4, 1, 2, 3};

// clang-format off
constexpr Builtin builtins[] = {
    {ADD, "armnn.Addition", computes,
     {byte_option("activation", AddOptions::fused_activation_function),
      byte_option("power_of_two", AddOptions::pot_scale_int16, true)}},
    {SUB, "armnn.Subtraction", computes,
     {byte_option("activation", SubOptions::fused_activation_function),
      byte_option("power_of_two", SubOptions::pot_scale_int16, true)}},
    {MUL, "armnn.Multiplication", computes,
     {byte_option("activation", MulOptions::fused_activation_function), fixed("float32_ratio", true)}},
    {DIV, "armnn.Division", computes, {byte_option("activation", DivOptions::fused_activation_function)}},
    {SQUARED_DIFFERENCE, "tflite.SquaredDifference", computes},
    {MAXIMUM, "armnn.Maximum", moves},
    {MINIMUM, "armnn.Minimum", moves},
    {ADD_N, "Sum", refuses},
    {POW, "Pow", refuses},
    {FLOOR_DIV, "tflite.FloorDiv", refuses},
    {FLOOR_MOD, "Mod", refuses},
    {BITWISE_XOR, "BitwiseXor", refuses},
    {ATAN2, "tflite.Atan2", refuses},
    {RIGHT_SHIFT, "tflite.RightShift", refuses},
    {LOGICAL_AND, "And", refuses},
    {LOGICAL_OR, "Or", refuses},
    {LOGICAL_NOT, "Not", refuses},
    {EQUAL, "armnn.Comparison", computes, comparison(Comparison::equal)},
    {GREATER, "armnn.Comparison", computes, comparison(Comparison::greater)},
    {GREATER_EQUAL, "armnn.Comparison", computes, comparison(Comparison::greater_or_equal)},
    {LESS, "armnn.Comparison", computes, comparison(Comparison::less)},
    {LESS_EQUAL, "armnn.Comparison", computes, comparison(Comparison::less_or_equal)},
    {NOT_EQUAL, "armnn.Comparison", computes, comparison(Comparison::not_equal)},
    {SELECT, "tflite.Select", moves},
    {SELECT_V2, "Where", moves},

    {ABS, "armnn.Abs", computes},
    {RSQRT, "armnn.Rsqrt", computes},
    {EXP, "armnn.ElementwiseUnary", computes, {fixed("operation", ElementwiseUnary::exp)}},
    {SQRT, "armnn.ElementwiseUnary", computes,
     {fixed("operation", ElementwiseUnary::sqrt), fixed("truncate", true)}},
    {LOG, "armnn.ElementwiseUnary", computes, {fixed("operation", ElementwiseUnary::log)}},
    {NEG, "Neg", refuses},
    {SIN, "Sin", refuses},
    {COS, "Cos", refuses},
    {FLOOR, "Floor", refuses},
    {CEIL, "Ceil", refuses},
    {ROUND, "Round", refuses},
    {SIGN, "Sign", refuses},
    {SQUARE, "Mul", refuses, {}, first_input_twice},
    {LOGISTIC, "armnn.Activation", computes, {fixed("function", Activation::sigmoid)}},
    {TANH, "armnn.Activation", computes,
     {fixed("function", Activation::tanh), fixed("a", 1.0F), fixed("b", 1.0F)}},
    {RELU, "armnn.Activation", computes, {fixed("function", Activation::relu)}},
    {RELU6, "armnn.Activation", computes, {fixed("function", Activation::bounded_relu), fixed("a", 6.0F)}},
    {RELU_0_TO_1, "armnn.Activation", computes,
     {fixed("function", Activation::bounded_relu), fixed("a", 1.0F)}},
    {RELU_N1_TO_1, "armnn.Activation", computes,
     {fixed("function", Activation::bounded_relu), fixed("a", 1.0F), fixed("b", -1.0F)}},
    {LEAKY_RELU, "armnn.Activation", computes,
     {float_option("a", LeakyReluOptions::alpha), fixed("function", Activation::leaky_relu)}},
    {ELU, "armnn.Activation", computes, {fixed("function", Activation::elu), fixed("a", 1.0F)}},
    {HARD_SWISH, "armnn.Activation", computes, {fixed("function", Activation::hard_swish)}},
    {GELU, "armnn.Activation", computes,
     {byte_option("approximate", GeluOptions::approximate), fixed("function", Activation::gelu)}},
    {PRELU, "armnn.Prelu", computes},
    {QUANTIZE, "armnn.Quantize", computes},
    {DEQUANTIZE, "armnn.Dequantize", computes},
    {CAST, "tflite.Cast", moves},
    {BITCAST, "tflite.Bitcast", moves},
    {FAKE_QUANT, "tflite.FakeQuant", refuses,
     {float_option("min", FakeQuantOptions::min), float_option("max", FakeQuantOptions::max),
      int_option("bits", FakeQuantOptions::num_bits), byte_option("narrow_range", FakeQuantOptions::narrow_range)}},
    {BUCKETIZE, "tflite.Bucketize", refuses, {floats_option("boundaries", BucketizeOptions::boundaries)}},
    {DENSIFY, "Identity", moves},

    {CONV_2D, "armnn.Convolution2d", computes,
     {byte_option("padding", Conv2DOptions::padding),
      int_option("stride_x", Conv2DOptions::stride_w),
      int_option("stride_y", Conv2DOptions::stride_h),
      byte_option("activation", Conv2DOptions::fused_activation_function),
      int_option("dilation_x", Conv2DOptions::dilation_w_factor, 1),
      int_option("dilation_y", Conv2DOptions::dilation_h_factor, 1),
      fixed("dynamic_range", true), fixed("grouped", true)}},
    {DEPTHWISE_CONV_2D, "armnn.DepthwiseConvolution2d", computes,
     {byte_option("padding", DepthwiseConv2DOptions::padding),
      int_option("stride_x", DepthwiseConv2DOptions::stride_w),
      int_option("stride_y", DepthwiseConv2DOptions::stride_h),
      byte_option("activation", DepthwiseConv2DOptions::fused_activation_function),
      int_option("dilation_x", DepthwiseConv2DOptions::dilation_w_factor, 1),
      int_option("dilation_y", DepthwiseConv2DOptions::dilation_h_factor, 1),
      fixed("dynamic_range", true), fixed("weights_last", true)}},
    {TRANSPOSE_CONV, "armnn.TransposeConvolution2d", computes,
     {byte_option("padding", TransposeConvOptions::padding),
      int_option("stride_x", TransposeConvOptions::stride_w),
      int_option("stride_y", TransposeConvOptions::stride_h),
      byte_option("activation", TransposeConvOptions::fused_activation_function),
      fixed("dynamic_range", true)}, transpose_conv_inputs},
    {CONV_3D, "tflite.Conv3d", refuses, volume_window()},
    {CONV_3D_TRANSPOSE, "tflite.Conv3dTranspose", refuses, volume_window(), transpose_conv_inputs},
    {FULLY_CONNECTED, "armnn.FullyConnected", computes,
     {byte_option("activation", FullyConnectedOptions::fused_activation_function),
      byte_option("shuffled", FullyConnectedOptions::weights_format),
      byte_option("keep_dims", FullyConnectedOptions::keep_num_dims),
      byte_option("asymmetric", FullyConnectedOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true), fixed("transposed", true)}},
    {BATCH_MATMUL, "tflite.BatchMatMul", computes,
     {byte_option("adjoint_a", BatchMatMulOptions::adj_x),
      byte_option("adjoint_b", BatchMatMulOptions::adj_y),
      byte_option("asymmetric", BatchMatMulOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true)}},
    {MAX_POOL_2D, "armnn.Pooling2d", computes, pooling(PoolType::max)},
    {AVERAGE_POOL_2D, "armnn.Pooling2d", computes, pooling(PoolType::average)},
    {L2_POOL_2D, "armnn.Pooling2d", refuses, pooling(PoolType::l2)},
    {RESIZE_BILINEAR, "armnn.Resize", moves,
     {byte_option("align_corners", ResizeBilinearOptions::align_corners),
      byte_option("half_pixel_centers", ResizeBilinearOptions::half_pixel_centers)}},
    {RESIZE_NEAREST_NEIGHBOR, "armnn.Resize", moves,
     {byte_option("align_corners", ResizeNearestNeighborOptions::align_corners),
      byte_option("half_pixel_centers", ResizeNearestNeighborOptions::half_pixel_centers),
      fixed("nearest", true)}},
    {LSTM, "tflite.Lstm", computes,
     {byte_option("activation", LSTMOptions::fused_activation_function),
      float_option("cell_clip", LSTMOptions::cell_clip),
      float_option("projection_clip", LSTMOptions::proj_clip),
      byte_option("asymmetric", LSTMOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true)}, lstm_inputs},
    {UNIDIRECTIONAL_SEQUENCE_LSTM, "tflite.Lstm", computes,
     {byte_option("activation", UnidirectionalSequenceLSTMOptions::fused_activation_function),
      float_option("cell_clip", UnidirectionalSequenceLSTMOptions::cell_clip),
      float_option("projection_clip", UnidirectionalSequenceLSTMOptions::proj_clip),
      byte_option("time_major", UnidirectionalSequenceLSTMOptions::time_major),
      byte_option("asymmetric", UnidirectionalSequenceLSTMOptions::asymmetric_quantize_inputs),
      byte_option("diagonal", UnidirectionalSequenceLSTMOptions::diagonal_recurrent_tensors),
      fixed("dynamic_range", true)}, lstm_inputs},
    {BIDIRECTIONAL_SEQUENCE_LSTM, "tflite.Lstm", computes,
     {byte_option("activation", BidirectionalSequenceLSTMOptions::fused_activation_function),
      float_option("cell_clip", BidirectionalSequenceLSTMOptions::cell_clip),
      float_option("projection_clip", BidirectionalSequenceLSTMOptions::proj_clip),
      byte_option("merges", BidirectionalSequenceLSTMOptions::merge_outputs),
      byte_option("time_major", BidirectionalSequenceLSTMOptions::time_major, true),
      byte_option("asymmetric", BidirectionalSequenceLSTMOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true)}},
    {RNN, "tflite.Rnn", computes,
     {byte_option("activation", RNNOptions::fused_activation_function),
      byte_option("asymmetric", RNNOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true)}, rnn_inputs},
    {UNIDIRECTIONAL_SEQUENCE_RNN, "tflite.Rnn", computes,
     {byte_option("time_major", SequenceRNNOptions::time_major),
      byte_option("activation", SequenceRNNOptions::fused_activation_function),
      byte_option("asymmetric", SequenceRNNOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true)}, rnn_inputs},
    {BIDIRECTIONAL_SEQUENCE_RNN, "tflite.Rnn", computes,
     {byte_option("time_major", BidirectionalSequenceRNNOptions::time_major),
      byte_option("activation", BidirectionalSequenceRNNOptions::fused_activation_function),
      byte_option("merges", BidirectionalSequenceRNNOptions::merge_outputs),
      byte_option("asymmetric", BidirectionalSequenceRNNOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true)}},
    {SVDF, "tflite.Svdf", computes,
     {int_option("rank", SVDFOptions::rank),
      byte_option("activation", SVDFOptions::fused_activation_function),
      byte_option("asymmetric", SVDFOptions::asymmetric_quantize_inputs),
      fixed("dynamic_range", true)}, rnn_inputs},
    {RFFT2D, "tflite.Rfft2d", refuses},

    {SOFTMAX, "armnn.Softmax", computes, {float_option("beta", SoftmaxOptions::beta)}},
    {LOG_SOFTMAX, "LogSoftmax", refuses},
    {L2_NORMALIZATION, "armnn.L2Normalization", computes,
     {byte_option("activation", L2NormOptions::fused_activation_function)}},
    {LOCAL_RESPONSE_NORMALIZATION, "armnn.Normalization", refuses,
     {int_option("radius", LocalResponseNormalizationOptions::radius),
      float_option("k", LocalResponseNormalizationOptions::bias),
      float_option("alpha", LocalResponseNormalizationOptions::alpha),
      float_option("beta", LocalResponseNormalizationOptions::beta)}},
    {MEAN, "armnn.Mean", computes, {byte_option("keep_dims", ReducerOptions::keep_dims)}},
    {SUM, "tflite.Sum", computes, {byte_option("keep_dims", ReducerOptions::keep_dims)}},
    {REDUCE_PROD, "tflite.Reduce", refuses, reduction("mul")},
    {REDUCE_MAX, "tflite.Reduce", moves, reduction("max")},
    {REDUCE_MIN, "tflite.Reduce", moves, reduction("min")},
    {REDUCE_ANY, "tflite.Reduce", refuses, reduction("max")},
    {REDUCE_ALL, "tflite.Reduce", refuses, reduction("min")},
    {CUMSUM, "CumSum", refuses,
     {byte_option("exclusive", CumsumOptions::exclusive), byte_option("reverse", CumsumOptions::reverse)}},
    {ARG_MIN, "armnn.ArgMinMax", moves, {fixed("function", Extreme::min)}},
    {ARG_MAX, "armnn.ArgMinMax", moves, {fixed("function", Extreme::max)}},
    {TOPK_V2, "TopK", moves},
    {UNIQUE, "tflite.Unique", moves},
    {SEGMENT_SUM, "tflite.Segments", refuses, {fixed("combine", "add")}},
    {UNSORTED_SEGMENT_SUM, "tflite.Segments", refuses, {fixed("combine", "add")}},
    {UNSORTED_SEGMENT_PROD, "tflite.Segments", refuses, {fixed("combine", "mul")}},
    {UNSORTED_SEGMENT_MAX, "tflite.Segments", refuses, {fixed("combine", "max")}},
    {UNSORTED_SEGMENT_MIN, "tflite.Segments", refuses, {fixed("combine", "min")}},
    {RANDOM_UNIFORM, "RandomUniform", refuses},
    {RANDOM_STANDARD_NORMAL, "RandomNormal", refuses},
    {MULTINOMIAL, "Multinomial", refuses},
    {WHERE, "tflite.Where", moves},
    {NON_MAX_SUPPRESSION_V4, "tflite.NonMaxSuppression", refuses},
    {NON_MAX_SUPPRESSION_V5, "tflite.NonMaxSuppression", refuses},

    {RESHAPE, "Reshape", moves, {ints_option("shape", ReshapeOptions::new_shape), fixed("allowzero", true)}},
    {SQUEEZE, "Squeeze", moves, {ints_option("axes", SqueezeOptions::squeeze_dims)}},
    {EXPAND_DIMS, "Unsqueeze", moves},
    {TRANSPOSE, "tflite.Transpose", moves},
    {CONCATENATION, "armnn.Concat", computes,
     {int_option("axis", ConcatenationOptions::axis),
      byte_option("activation", ConcatenationOptions::fused_activation_function)}},
    {PACK, "armnn.Stack", moves, {int_option("axis", PackOptions::axis)}},
    {UNPACK, "tflite.Unpack", moves, {int_option("axis", UnpackOptions::axis)}},
    {SPLIT, "tflite.Split", moves, {}, swapped_inputs},
    {SPLIT_V, "tflite.Split", moves, {}, split_v_inputs},
    {SLICE, "armnn.Slice", moves},
    {STRIDED_SLICE, "armnn.StridedSlice", moves,
     {int_option("begin_mask", StridedSliceOptions::begin_mask),
      int_option("end_mask", StridedSliceOptions::end_mask),
      int_option("ellipsis_mask", StridedSliceOptions::ellipsis_mask),
      int_option("new_axis_mask", StridedSliceOptions::new_axis_mask),
      int_option("shrink_axis_mask", StridedSliceOptions::shrink_axis_mask),
      byte_option("end_is_size", StridedSliceOptions::offset)}},
    {PAD, "armnn.Pad", computes},
    {PADV2, "armnn.Pad", computes},
    {MIRROR_PAD, "armnn.Pad", moves, {byte_option("repeat_edge", MirrorPadOptions::mode)}},
    {SPACE_TO_BATCH_ND, "armnn.SpaceToBatchNd", computes},
    {BATCH_TO_SPACE_ND, "armnn.BatchToSpaceNd", moves},
    {SPACE_TO_DEPTH, "armnn.SpaceToDepth", moves,
     {int_option("block_size", SpaceToDepthOptions::block_size)}},
    {DEPTH_TO_SPACE, "armnn.DepthToSpace", moves,
     {int_option("block_size", DepthToSpaceOptions::block_size)}},
    {TILE, "Tile", moves},
    {REVERSE_V2, "tflite.Reverse", moves},
    {GATHER, "tflite.Gather", moves,
     {int_option("axis", GatherOptions::axis), int_option("batch_dims", GatherOptions::batch_dims)}},
    {GATHER_ND, "GatherND", moves},
    {EMBEDDING_LOOKUP, "tflite.EmbeddingLookup", computes},
    {SCATTER_ND, "tflite.ScatterNd", moves},
    {SPARSE_TO_DENSE, "tflite.SparseToDense", moves},
    {DYNAMIC_UPDATE_SLICE, "tflite.DynamicUpdateSlice", moves},
    {REVERSE_SEQUENCE, "ReverseSequence", moves,
     {int_option("time_axis", ReverseSequenceOptions::seq_dim),
      int_option("batch_axis", ReverseSequenceOptions::batch_dim)}},
    {MATRIX_DIAG, "tflite.MatrixDiag", moves},
    {MATRIX_SET_DIAG, "tflite.MatrixDiag", moves, {}, swapped_inputs},
    {ONE_HOT, "tflite.OneHot", moves, {int_option("axis", OneHotOptions::axis)}},
    {SHAPE, "Shape", moves},
    {RANK, "tflite.Rank", moves},
    {FILL, "Expand", moves, {}, swapped_inputs},
    {BROADCAST_TO, "Expand", moves},
    {BROADCAST_ARGS, "tflite.BroadcastArgs", moves},
    {ZEROS_LIKE, "tflite.ZerosLike", refuses},
    {RANGE, "Range", refuses},

    {STABLEHLO_ADD, "Add", refuses},
    {STABLEHLO_MULTIPLY, "Mul", refuses},
    {STABLEHLO_MAXIMUM, "Max", moves},
    {STABLEHLO_MINIMUM, "Min", moves},
    {STABLEHLO_AND, "BitwiseAnd", refuses},
    {STABLEHLO_SHIFT_LEFT, "BitShift", refuses, {fixed("direction", "LEFT")}},
    {DILATE, "tflite.Dilate", moves},
    {REDUCE_WINDOW, "tflite.ReduceWindow", refuses, {int_option("function", ReduceWindowOptions::reduce_function)}},
    {STABLEHLO_PAD, "tflite.HloPad", moves,
     {longs_option("low", StablehloPadOptions::edge_padding_low),
      longs_option("high", StablehloPadOptions::edge_padding_high),
      longs_option("interior", StablehloPadOptions::interior_padding)}},
    {STABLEHLO_REDUCE_WINDOW, "tflite.HloReduceWindow", refuses,
     {longs_option("size", StablehloReduceWindowOptions::window_dimensions),
      longs_option("strides", StablehloReduceWindowOptions::window_strides),
      longs_option("base_dilations", StablehloReduceWindowOptions::base_dilations),
      longs_option("dilations", StablehloReduceWindowOptions::window_dilations),
      longs_option("pads", StablehloReduceWindowOptions::padding)}},
    {STABLEHLO_GATHER, "tflite.HloGather", moves,
     {longs_option("window_axes", StablehloGatherOptions::offset_dims),
      longs_option("dropped_axes", StablehloGatherOptions::collapsed_slice_dims),
      longs_option("indexed_axes", StablehloGatherOptions::start_index_map),
      long_option("index_axis", StablehloGatherOptions::index_vector_dim),
      longs_option("size", StablehloGatherOptions::slice_sizes)}},
    {STABLEHLO_SCATTER, "tflite.HloScatter", refuses,
     {longs_option("window_axes", StablehloScatterOptions::update_window_dims),
      longs_option("dropped_axes", StablehloScatterOptions::inserted_window_dims),
      longs_option("indexed_axes", StablehloScatterOptions::scatter_dims_to_operand_dims),
      long_option("index_axis", StablehloScatterOptions::index_vector_dim)}},
};
// clang-format on

Attribute read_option(const BuiltinAttribute& attribute, const FlatTable& options) {
  // As in TFLite, an operator that has no options at all gets zeros, not the schema's defaults.
  const std::int32_t fallback = options.exists() ? attribute.integer : 0;
  switch (attribute.source) {
    case BuiltinAttribute::byte_field: return Index{options.get<std::uint8_t>(attribute.slot, fallback)};
    case BuiltinAttribute::int_field: return Index{options.get<std::int32_t>(attribute.slot, fallback)};
    case BuiltinAttribute::float_field: return options.get<float>(attribute.slot);
    case BuiltinAttribute::ints_field: return options.integers(attribute.slot);
    case BuiltinAttribute::long_field: return options.get<Index>(attribute.slot);
    case BuiltinAttribute::longs_field: return options.integers<Index>(attribute.slot);
    case BuiltinAttribute::floats_field:
      return options.vector<float>(attribute.slot).value_or(std::vector<float>());
    case BuiltinAttribute::fixed_int: return Index{attribute.integer};
    case BuiltinAttribute::fixed_float: return attribute.real;
    case BuiltinAttribute::fixed_text: return std::string(attribute.text);
  }
  return {};
}

/// Codes outgrew the byte that first held them, so a file may use either field.
std::uint32_t builtin_code(const FlatTable& operator_code) {
  return std::max<std::uint32_t>(operator_code.get<std::uint8_t>(OperatorCode::deprecated_builtin_code),
                                 operator_code.get<std::uint32_t>(OperatorCode::builtin_code));
}

}  // namespace
}  // namespace tflite

tflite::BuiltinOperator builtin_of(const FlatTable& operator_code) {
  const std::uint32_t code = tflite::builtin_code(operator_code);
  return code < std::size(tflite::builtin_names) ? static_cast<tflite::BuiltinOperator>(code)
                                                 : tflite::BuiltinOperator::CUSTOM;
}

const Builtin* find_builtin(const FlatTable& operator_code) {
  const std::uint32_t code = tflite::builtin_code(operator_code);
  for (const Builtin& builtin : tflite::builtins) {
    if (static_cast<std::uint32_t>(builtin.code) == code) return &builtin;
  }
  return nullptr;
}

std::string operator_name(const FlatTable& operator_code) {
  const std::uint32_t code = tflite::builtin_code(operator_code);
  if (code >= std::size(tflite::builtin_names)) return fmt::format("newer TFLite builtin {}", code);
  const bool is_custom = static_cast<tflite::BuiltinOperator>(code) == tflite::BuiltinOperator::CUSTOM;
  const std::string_view custom_name = is_custom ? operator_code.text(tflite::OperatorCode::custom_code) : "";
  return std::string(custom_name.empty() ? tflite::builtin_names[code] : custom_name);
}

Attributes read_options(const Builtin& builtin, const FlatTable& options) {
  Attributes attributes;
  for (const BuiltinAttribute& attribute : builtin.attributes) {
    if (attribute.name) attributes.emplace(attribute.name, tflite::read_option(attribute, options));
  }
  return attributes;
}

}  // namespace anygpu::detail

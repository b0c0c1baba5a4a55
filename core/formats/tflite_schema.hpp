#pragma once

#include <climits>
#include <cstdint>
#include <string_view>

#undef ARG_MAX  // A builtin's name, and a macro of musl and Android.

/// The parts of TFLite's schema that the reader uses, under the schema's own names, as of LiteRT 2.3.
namespace anygpu::detail::tflite {

inline constexpr std::uint32_t schema_version = 3;

// The slots of each table's fields.

/// The schema calls it Model.
enum class ModelTable : std::uint8_t { version, operator_codes, subgraphs, buffers = 4, signature_defs = 7 };
enum class SignatureDef : std::uint8_t { inputs, outputs, signature_key, subgraph_index = 4 };
enum class TensorMap : std::uint8_t { name, tensor_index };
enum class OperatorCode : std::uint8_t { deprecated_builtin_code, custom_code, version, builtin_code };
enum class SubGraph : std::uint8_t { tensors, inputs, outputs, operators };
enum class Operator : std::uint8_t {
  opcode_index,
  inputs,
  outputs,
  builtin_options = 4,
  custom_options,
  intermediates = 8,
  builtin_options_2 = 12
};
enum class Tensor : std::uint8_t {
  shape,
  type,
  buffer,
  name,
  quantization,
  is_variable,
  sparsity,
  shape_signature
};
enum class Buffer : std::uint8_t { data, offset, size };
enum class QuantizationParameters : std::uint8_t {
  scale = 2,
  zero_point,
  details_type,
  details,
  quantized_dimension
};
enum class BlockwiseQuantization : std::uint8_t { scales, zero_points, block_size, block_shape };
enum class SparsityParameters : std::uint8_t { traversal_order, block_map, dim_metadata };
enum class DimensionMetadata : std::uint8_t {
  format,
  dense_size,
  array_segments_type,
  array_segments,
  array_indices_type,
  array_indices
};
/// Int32Vector, Uint16Vector and Uint8Vector alike.
enum class IndexVector : std::uint8_t { values };

// The slots of the builtins' options.

enum class AddOptions : std::uint8_t { fused_activation_function, pot_scale_int16 };
enum class BatchMatMulOptions : std::uint8_t { adj_x, adj_y, asymmetric_quantize_inputs };
enum class BidirectionalSequenceLSTMOptions : std::uint8_t {
  fused_activation_function,
  cell_clip,
  proj_clip,
  merge_outputs,
  time_major,
  asymmetric_quantize_inputs
};
enum class BidirectionalSequenceRNNOptions : std::uint8_t {
  time_major,
  fused_activation_function,
  merge_outputs,
  asymmetric_quantize_inputs
};
enum class BucketizeOptions : std::uint8_t { boundaries };
enum class CallOnceOptions : std::uint8_t { init_subgraph_index };
enum class ConcatenationOptions : std::uint8_t { axis, fused_activation_function };
enum class Conv2DOptions : std::uint8_t {
  padding,
  stride_w,
  stride_h,
  fused_activation_function,
  dilation_w_factor,
  dilation_h_factor
};
enum class Conv3DOptions : std::uint8_t {
  padding,
  stride_d,
  stride_w,
  stride_h,
  fused_activation_function,
  dilation_d_factor,
  dilation_w_factor,
  dilation_h_factor
};
enum class CumsumOptions : std::uint8_t { exclusive, reverse };
enum class DepthToSpaceOptions : std::uint8_t { block_size };
enum class DepthwiseConv2DOptions : std::uint8_t {
  padding,
  stride_w,
  stride_h,
  depth_multiplier,
  fused_activation_function,
  dilation_w_factor,
  dilation_h_factor
};
enum class DivOptions : std::uint8_t { fused_activation_function };
enum class FakeQuantOptions : std::uint8_t { min, max, num_bits, narrow_range };
enum class FullyConnectedOptions : std::uint8_t {
  fused_activation_function,
  weights_format,
  keep_num_dims,
  asymmetric_quantize_inputs
};
enum class GatherOptions : std::uint8_t { axis, batch_dims };
enum class GeluOptions : std::uint8_t { approximate };
enum class IfOptions : std::uint8_t { then_subgraph_index, else_subgraph_index };
enum class L2NormOptions : std::uint8_t { fused_activation_function };
enum class LeakyReluOptions : std::uint8_t { alpha };
enum class LocalResponseNormalizationOptions : std::uint8_t { radius, bias, alpha, beta };
enum class LSTMOptions : std::uint8_t {
  fused_activation_function,
  cell_clip,
  proj_clip,
  kernel_type,
  asymmetric_quantize_inputs
};
enum class MirrorPadOptions : std::uint8_t { mode };
enum class MulOptions : std::uint8_t { fused_activation_function };
enum class OneHotOptions : std::uint8_t { axis };
enum class PackOptions : std::uint8_t { values_count, axis };
enum class Pool2DOptions : std::uint8_t {
  padding,
  stride_w,
  stride_h,
  filter_width,
  filter_height,
  fused_activation_function
};
enum class RandomOptions : std::uint8_t { seed, seed2 };
enum class ReduceWindowOptions : std::uint8_t { reduce_function };
enum class ReducerOptions : std::uint8_t { keep_dims };
enum class ReshapeOptions : std::uint8_t { new_shape };
enum class ResizeBilinearOptions : std::uint8_t { align_corners = 2, half_pixel_centers };
enum class ResizeNearestNeighborOptions : std::uint8_t { align_corners, half_pixel_centers };
enum class ReverseSequenceOptions : std::uint8_t { seq_dim, batch_dim };
enum class RNNOptions : std::uint8_t { fused_activation_function, asymmetric_quantize_inputs };
enum class SequenceRNNOptions : std::uint8_t {
  time_major,
  fused_activation_function,
  asymmetric_quantize_inputs
};
enum class SoftmaxOptions : std::uint8_t { beta };
enum class SpaceToDepthOptions : std::uint8_t { block_size };
enum class SqueezeOptions : std::uint8_t { squeeze_dims };
enum class StableHLOCompositeOptions : std::uint8_t { name, decomposition_subgraph_index };
enum class StablehloGatherOptions : std::uint8_t {
  offset_dims,
  collapsed_slice_dims,
  start_index_map,
  index_vector_dim,
  slice_sizes
};
enum class StablehloPadOptions : std::uint8_t { edge_padding_low, edge_padding_high, interior_padding };
enum class StablehloReduceWindowOptions : std::uint8_t {
  window_dimensions,
  window_strides,
  base_dilations,
  window_dilations,
  padding,
  body_subgraph_index
};
enum class StablehloScatterOptions : std::uint8_t {
  update_window_dims = 1,
  inserted_window_dims,
  scatter_dims_to_operand_dims,
  index_vector_dim,
  update_computation_subgraph_index = 6
};
enum class StridedSliceOptions : std::uint8_t {
  begin_mask,
  end_mask,
  ellipsis_mask,
  new_axis_mask,
  shrink_axis_mask,
  offset
};
enum class SubOptions : std::uint8_t { fused_activation_function, pot_scale_int16 };
enum class SVDFOptions : std::uint8_t { rank, fused_activation_function, asymmetric_quantize_inputs };
enum class TransposeConvOptions : std::uint8_t { padding, stride_w, stride_h, fused_activation_function };
enum class UnidirectionalSequenceLSTMOptions : std::uint8_t {
  fused_activation_function,
  cell_clip,
  proj_clip,
  time_major,
  asymmetric_quantize_inputs,
  diagonal_recurrent_tensors
};
enum class UnpackOptions : std::uint8_t { num, axis };
enum class VarHandleOptions : std::uint8_t { container, shared_name };
enum class WhileOptions : std::uint8_t { cond_subgraph_index, body_subgraph_index };

// The values of enums, and the tags of unions.

enum class DimensionType : std::uint8_t { DENSE, SPARSE_CSR };
enum class LSTMKernelType : std::uint8_t { FULL, BASIC };
enum class QuantizationDetails : std::uint8_t {
  NONE,
  CustomQuantization,
  BlockwiseQuantization,
  MultiAxisQuantization
};
enum class SparseIndexVector : std::uint8_t { NONE, Int32Vector, Uint16Vector, Uint8Vector };

// Every builtin, in the order of their codes. The one list gives both the enumerators and their names.
// clang-format off
#define ANYGPU_TFLITE_BUILTINS(X) \
  X(ADD) X(AVERAGE_POOL_2D) X(CONCATENATION) X(CONV_2D) X(DEPTHWISE_CONV_2D) X(DEPTH_TO_SPACE) \
  X(DEQUANTIZE) X(EMBEDDING_LOOKUP) X(FLOOR) X(FULLY_CONNECTED) X(HASHTABLE_LOOKUP) X(L2_NORMALIZATION) \
  X(L2_POOL_2D) X(LOCAL_RESPONSE_NORMALIZATION) X(LOGISTIC) X(LSH_PROJECTION) X(LSTM) X(MAX_POOL_2D) X(MUL) \
  X(RELU) X(RELU_N1_TO_1) X(RELU6) X(RESHAPE) X(RESIZE_BILINEAR) X(RNN) X(SOFTMAX) X(SPACE_TO_DEPTH) \
  X(SVDF) X(TANH) X(CONCAT_EMBEDDINGS) X(SKIP_GRAM) X(CALL) X(CUSTOM) X(EMBEDDING_LOOKUP_SPARSE) X(PAD) \
  X(UNIDIRECTIONAL_SEQUENCE_RNN) X(GATHER) X(BATCH_TO_SPACE_ND) X(SPACE_TO_BATCH_ND) X(TRANSPOSE) X(MEAN) \
  X(SUB) X(DIV) X(SQUEEZE) X(UNIDIRECTIONAL_SEQUENCE_LSTM) X(STRIDED_SLICE) X(BIDIRECTIONAL_SEQUENCE_RNN) \
  X(EXP) X(TOPK_V2) X(SPLIT) X(LOG_SOFTMAX) X(DELEGATE) X(BIDIRECTIONAL_SEQUENCE_LSTM) X(CAST) X(PRELU) \
  X(MAXIMUM) X(ARG_MAX) X(MINIMUM) X(LESS) X(NEG) X(PADV2) X(GREATER) X(GREATER_EQUAL) X(LESS_EQUAL) \
  X(SELECT) X(SLICE) X(SIN) X(TRANSPOSE_CONV) X(SPARSE_TO_DENSE) X(TILE) X(EXPAND_DIMS) X(EQUAL) \
  X(NOT_EQUAL) X(LOG) X(SUM) X(SQRT) X(RSQRT) X(SHAPE) X(POW) X(ARG_MIN) X(FAKE_QUANT) X(REDUCE_PROD) \
  X(REDUCE_MAX) X(PACK) X(LOGICAL_OR) X(ONE_HOT) X(LOGICAL_AND) X(LOGICAL_NOT) X(UNPACK) X(REDUCE_MIN) \
  X(FLOOR_DIV) X(REDUCE_ANY) X(SQUARE) X(ZEROS_LIKE) X(FILL) X(FLOOR_MOD) X(RANGE) \
  X(RESIZE_NEAREST_NEIGHBOR) X(LEAKY_RELU) X(SQUARED_DIFFERENCE) X(MIRROR_PAD) X(ABS) X(SPLIT_V) X(UNIQUE) \
  X(CEIL) X(REVERSE_V2) X(ADD_N) X(GATHER_ND) X(COS) X(WHERE) X(RANK) X(ELU) X(REVERSE_SEQUENCE) \
  X(MATRIX_DIAG) X(QUANTIZE) X(MATRIX_SET_DIAG) X(ROUND) X(HARD_SWISH) X(IF) X(WHILE) \
  X(NON_MAX_SUPPRESSION_V4) X(NON_MAX_SUPPRESSION_V5) X(SCATTER_ND) X(SELECT_V2) X(DENSIFY) X(SEGMENT_SUM) \
  X(BATCH_MATMUL) X(PLACEHOLDER_FOR_GREATER_OP_CODES) X(CUMSUM) X(CALL_ONCE) X(BROADCAST_TO) X(RFFT2D) \
  X(CONV_3D) X(IMAG) X(REAL) X(COMPLEX_ABS) X(HASHTABLE) X(HASHTABLE_FIND) X(HASHTABLE_IMPORT) \
  X(HASHTABLE_SIZE) X(REDUCE_ALL) X(CONV_3D_TRANSPOSE) X(VAR_HANDLE) X(READ_VARIABLE) X(ASSIGN_VARIABLE) \
  X(BROADCAST_ARGS) X(RANDOM_STANDARD_NORMAL) X(BUCKETIZE) X(RANDOM_UNIFORM) X(MULTINOMIAL) X(GELU) \
  X(DYNAMIC_UPDATE_SLICE) X(RELU_0_TO_1) X(UNSORTED_SEGMENT_PROD) X(UNSORTED_SEGMENT_MAX) \
  X(UNSORTED_SEGMENT_SUM) X(ATAN2) X(UNSORTED_SEGMENT_MIN) X(SIGN) X(BITCAST) X(BITWISE_XOR) X(RIGHT_SHIFT) \
  X(STABLEHLO_LOGISTIC) X(STABLEHLO_ADD) X(STABLEHLO_DIVIDE) X(STABLEHLO_MULTIPLY) X(STABLEHLO_MAXIMUM) \
  X(STABLEHLO_RESHAPE) X(STABLEHLO_CLAMP) X(STABLEHLO_CONCATENATE) X(STABLEHLO_BROADCAST_IN_DIM) \
  X(STABLEHLO_CONVOLUTION) X(STABLEHLO_SLICE) X(STABLEHLO_CUSTOM_CALL) X(STABLEHLO_REDUCE) X(STABLEHLO_ABS) \
  X(STABLEHLO_AND) X(STABLEHLO_COSINE) X(STABLEHLO_EXPONENTIAL) X(STABLEHLO_FLOOR) X(STABLEHLO_LOG) \
  X(STABLEHLO_MINIMUM) X(STABLEHLO_NEGATE) X(STABLEHLO_OR) X(STABLEHLO_POWER) X(STABLEHLO_REMAINDER) \
  X(STABLEHLO_RSQRT) X(STABLEHLO_SELECT) X(STABLEHLO_SUBTRACT) X(STABLEHLO_TANH) X(STABLEHLO_SCATTER) \
  X(STABLEHLO_COMPARE) X(STABLEHLO_CONVERT) X(STABLEHLO_DYNAMIC_SLICE) X(STABLEHLO_DYNAMIC_UPDATE_SLICE) \
  X(STABLEHLO_PAD) X(STABLEHLO_IOTA) X(STABLEHLO_DOT_GENERAL) X(STABLEHLO_REDUCE_WINDOW) X(STABLEHLO_SORT) \
  X(STABLEHLO_WHILE) X(STABLEHLO_GATHER) X(STABLEHLO_TRANSPOSE) X(DILATE) X(STABLEHLO_RNG_BIT_GENERATOR) \
  X(REDUCE_WINDOW) X(STABLEHLO_COMPOSITE) X(STABLEHLO_SHIFT_LEFT) X(STABLEHLO_CBRT) X(STABLEHLO_CASE)
// clang-format on

#define ANYGPU_ENUMERATOR(name) name,
#define ANYGPU_NAME(name) #name,
enum class BuiltinOperator : std::uint8_t { ANYGPU_TFLITE_BUILTINS(ANYGPU_ENUMERATOR) };
inline constexpr std::string_view builtin_names[] = {ANYGPU_TFLITE_BUILTINS(ANYGPU_NAME)};
#undef ANYGPU_NAME
#undef ANYGPU_ENUMERATOR
#undef ANYGPU_TFLITE_BUILTINS

}  // namespace anygpu::detail::tflite

#pragma once

#include <cstdint>
#include <string_view>

/// The parts of RTen's schema that the reader uses, under the schema's own names.
namespace anygpu::detail::rten {

inline constexpr std::int32_t schema_version = 1;

/// What a file of format version 2 starts with. A file of version 1 is the FlatBuffer alone.
struct Header {
  char magic[4];
  std::uint32_t version;
  std::uint64_t model_offset;
  std::uint64_t model_len;
  std::uint64_t tensor_data_offset;
};

// The slots of each table's fields. A union takes two: its tag, named "..._type", and then its value.

enum class Model : std::uint8_t { schema_version, graph };
enum class Graph : std::uint8_t { nodes, inputs, outputs, captures };
enum class Node : std::uint8_t { name, data_type, data };
enum class OperatorNode : std::uint8_t { type, attrs_type, attrs, inputs, outputs };
enum class ConstantNode : std::uint8_t { shape, data_type, data, dtype, data_offset };
enum class ValueNode : std::uint8_t { shape, dtype };
enum class Dim : std::uint8_t { value, name };
/// FloatData, Int32Data, Int8Data and UInt8Data alike.
enum class InlineData : std::uint8_t { data };
enum class IntScalar : std::uint8_t { value };
enum class FloatScalar : std::uint8_t { value };

// The slots of the operators' attributes.

enum class ArgMaxAttrs : std::uint8_t { axis, keep_dims };
enum class AveragePoolAttrs : std::uint8_t {
  kernel_size,
  auto_pad,
  pads,
  strides,
  count_include_pad,
  ceil_mode
};
enum class BatchNormalizationAttrs : std::uint8_t { epsilon };
enum class CastAttrs : std::uint8_t { to };
enum class ConcatAttrs : std::uint8_t { axis };
enum class ConcatFromSequenceAttrs : std::uint8_t { axis, new_axis };
enum class ConstantOfShapeAttrs : std::uint8_t { value_type, value };
enum class ConvAttrs : std::uint8_t { auto_pad, pads, groups, strides, dilations };
enum class ConvTransposeAttrs : std::uint8_t { strides, auto_pad, pads, groups, output_padding, dilations };
enum class CumSumAttrs : std::uint8_t { exclusive, reverse };
enum class DepthToSpaceAttrs : std::uint8_t { mode, block_size };
enum class DequantizeLinearAttrs : std::uint8_t { axis };
enum class DropoutAttrs : std::uint8_t { seed };
enum class EinsumAttrs : std::uint8_t { equation };
enum class EluAttrs : std::uint8_t { alpha };
enum class EyeLikeAttrs : std::uint8_t { dtype, k };
enum class FlattenAttrs : std::uint8_t { axis };
enum class GatherAttrs : std::uint8_t { axis };
enum class GatherNDAttrs : std::uint8_t { batch_dims };
enum class GeluAttrs : std::uint8_t { approximate };
enum class GemmAttrs : std::uint8_t { alpha, beta, transpose_a, transpose_b };
enum class GridSampleAttrs : std::uint8_t { align_corners };
enum class GRUAttrs : std::uint8_t { direction, hidden_size, linear_before_reset };
enum class HardSigmoidAttrs : std::uint8_t { alpha, beta };
enum class IfAttrs : std::uint8_t { then_branch, else_branch };
enum class LayerNormalizationAttrs : std::uint8_t { axis, epsilon };
enum class LeakyReluAttrs : std::uint8_t { alpha };
enum class LoopAttrs : std::uint8_t { body };
enum class LSTMAttrs : std::uint8_t { direction, hidden_size };
enum class MaxPoolAttrs : std::uint8_t { kernel_size, auto_pad, pads, strides, ceil_mode };
enum class ModAttrs : std::uint8_t { fmod };
enum class NonMaxSuppressionAttrs : std::uint8_t { box_order };
enum class OneHotAttrs : std::uint8_t { axis };
enum class PadAttrs : std::uint8_t { mode };
enum class QuantizeLinearAttrs : std::uint8_t { axis, output_dtype };
enum class RandomNormalAttrs : std::uint8_t { mean, scale, seed, shape };
enum class RandomNormalLikeAttrs : std::uint8_t { mean, scale, seed };
enum class RandomUniformAttrs : std::uint8_t { shape, high, low, seed };
enum class RandomUniformLikeAttrs : std::uint8_t { high, low, seed };
enum class ReduceMeanAttrs : std::uint8_t { axes, keep_dims, noop_with_empty_axes };
enum class ReshapeAttrs : std::uint8_t { allow_zero };
enum class ResizeAttrs : std::uint8_t { mode, coord_mode, nearest_mode };
enum class ScatterElementsAttrs : std::uint8_t { axis, reduction };
enum class ScatterNDAttrs : std::uint8_t { reduction };
enum class SequenceEmptyAttrs : std::uint8_t { dtype };
enum class ShapeAttrs : std::uint8_t { start, end };
enum class SoftmaxAttrs : std::uint8_t { axis };
enum class SplitAttrs : std::uint8_t { axis, num_outputs };
enum class SplitToSequenceAttrs : std::uint8_t { axis, keep_dims };
enum class STFTAttrs : std::uint8_t { onesided };
enum class TopKAttrs : std::uint8_t { axis, largest, sorted };
enum class TransposeAttrs : std::uint8_t { perm };
enum class TriluAttrs : std::uint8_t { upper };

// The values of enums, and the tags of unions.

enum class AutoPad : std::uint8_t { Same, NotSet };
enum class ConstantData : std::uint8_t { NONE, FloatData, Int32Data, Int8Data, UInt8Data };
enum class NodeKind : std::uint8_t { NONE, OperatorNode, ConstantNode, ValueNode };
enum class Scalar : std::uint8_t { NONE, IntScalar, FloatScalar };

// clang-format off
/// Each tag stands for the table of its name and "Attrs".
enum class OperatorAttrs : std::uint8_t {
  NONE, ArgMax, AveragePool, BatchNormalization, Cast, Concat, ConstantOfShape, Conv, ConvTranspose,
  Flatten, Gather, Gemm, GRU, LeakyRelu, LSTM, MaxPool, ReduceMean, Reshape, Resize, Split, Softmax,
  Transpose, Mod, ScatterElements, OneHot, TopK, HardSigmoid, Trilu, ScatterND, NonMaxSuppression,
  LayerNormalization, RandomUniform, Elu, RandomUniformLike, RandomNormal, RandomNormalLike, GatherND, Gelu,
  Einsum, If, Pad, DequantizeLinear, QuantizeLinear, DepthToSpace, CastLike, Shape, Dropout, EyeLike, IsInf,
  Loop, SequenceEmpty, ConcatFromSequence, SplitToSequence, GridSample, STFT, CumSum = 61,
};

/// The values of OperatorType, in the order of their codes. They are ONNX's names too.
inline constexpr std::string_view operator_names[] = {
    "Add", "ArgMin", "ArgMax", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat",
    "ConstantOfShape", "Conv", "ConvTranspose", "Cos", "CumSum", "Div", "Equal", "Erf", "Expand", "Flatten",
    "Gather", "Gemm", "GlobalAveragePool", "Greater", "GRU", "Identity", "LeakyRelu", "Less", "LessOrEqual",
    "Log", "LogSoftmax", "LSTM", "MatMul", "MaxPool", "Mod", "Mul", "Pad", "Pow", "Range", "ReduceMean",
    "ReduceL2", "Relu", "Reshape", "Resize", "Shape", "Sigmoid", "Sin", "Slice", "Split", "Sqrt", "Squeeze",
    "Softmax", "Sub", "Tanh", "Transpose", "Unsqueeze", "Where", "ReduceProd", "ReduceSum", "ReduceMin",
    "ReduceMax", "NonZero", "ScatterElements", "Tile", "Not", "Abs", "Max", "Mean", "Min", "Sum", "OneHot",
    "Round", "Floor", "Ceil", "Reciprocal", "TopK", "Neg", "Exp", "GreaterOrEqual", "Size", "Tan", "Acos",
    "Asin", "Atan", "InstanceNormalization", "HardSigmoid", "HardSwish", "And", "Or", "Xor", "Trilu",
    "ScatterND", "NonMaxSuppression", "Sign", "GatherElements", "LayerNormalization", "ReduceSumSquare",
    "RandomUniform", "Elu", "RandomUniformLike", "RandomNormal", "RandomNormalLike", "Softplus", "GatherND",
    "Gelu", "Einsum", "If", "DequantizeLinear", "QuantizeLinear", "DynamicQuantizeLinear", "MatMulInteger",
    "DepthToSpace", "ConvInteger", "CastLike", "Dropout", "EyeLike", "IsNaN", "IsInf", "Loop",
    "SequenceEmpty", "SequenceAt", "SequenceInsert", "ConcatFromSequence", "SplitToSequence",
    "SequenceLength", "SequenceConstruct", "SequenceErase", "GridSample", "PRelu", "STFT", "GlobalMaxPool",
    "ReduceL1", "Acosh", "Asinh", "Atanh", "Cosh", "Sinh", "Multinomial", "ReverseSequence", "DFT", "Scatter",
    "Upsample", "RotaryEmbedding", "Attention", "LpNormalization", "ReduceLogSum", "ReduceLogSumExp",
};

/// The values that follow those. The reader knows only their names.
inline constexpr std::string_view later_operator_names[] = {
    "Softsign", "Mish", "ThresholdedRelu", "Celu", "Selu", "Shrink", "BitwiseNot",
};
// clang-format on

}  // namespace anygpu::detail::rten

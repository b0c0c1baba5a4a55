#include "formats/tflite_ops.hpp"

#include <cctype>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace anygpu::detail {
namespace {

using enum Builtin::Codes;

/// In the order of their codes.
constexpr std::string_view names =
    "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP "
    "FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION "
    "LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN "
    "SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD "
    "UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE "
    "UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX "
    "DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER "
    "GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL "
    "NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR "
    "ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL "
    "FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE "
    "CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE "
    "MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND "
    "SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE "
    "BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT "
    "HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS "
    "RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 "
    "UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN "
    "BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE STABLEHLO_MULTIPLY "
    "STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE STABLEHLO_BROADCAST_IN_DIM "
    "STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE STABLEHLO_ABS "
    "STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM "
    "STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT "
    "STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT "
    "STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA "
    "STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER "
    "STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE "
    "STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE ";

constexpr Builtin builtins[] = {
    {"ADD", "armnn.Addition", computes, "activation:b power_of_two:b=1"},
    {"SUB", "armnn.Subtraction", computes, "activation:b power_of_two:b=1"},
    {"MUL", "armnn.Multiplication", computes, "activation:b float32_ratio=1"},
    {"DIV", "armnn.Division", computes, "activation:b"},
    {"SQUARED_DIFFERENCE", "tflite.SquaredDifference", computes},
    {"MAXIMUM", "armnn.Maximum", moves},
    {"MINIMUM", "armnn.Minimum", moves},
    {"ADD_N", "Sum", refuses},
    {"POW", "Pow", refuses},
    {"FLOOR_DIV", "tflite.FloorDiv", refuses},
    {"FLOOR_MOD", "Mod", refuses},
    {"BITWISE_XOR", "BitwiseXor", refuses},
    {"RIGHT_SHIFT", "tflite.RightShift", refuses},
    {"LOGICAL_AND", "And", refuses},
    {"LOGICAL_OR", "Or", refuses},
    {"LOGICAL_NOT", "Not", refuses},
    {"EQUAL", "armnn.Comparison", computes, "operation=0 fixed_point=1"},
    {"GREATER", "armnn.Comparison", computes, "operation=1 fixed_point=1"},
    {"GREATER_EQUAL", "armnn.Comparison", computes, "operation=2 fixed_point=1"},
    {"LESS", "armnn.Comparison", computes, "operation=3 fixed_point=1"},
    {"LESS_EQUAL", "armnn.Comparison", computes, "operation=4 fixed_point=1"},
    {"NOT_EQUAL", "armnn.Comparison", computes, "operation=5 fixed_point=1"},
    {"SELECT", "tflite.Select", moves},
    {"SELECT_V2", "Where", moves},

    {"ABS", "armnn.Abs", computes},
    {"RSQRT", "armnn.Rsqrt", computes},
    {"EXP", "armnn.ElementwiseUnary", computes, "operation=1"},
    {"SQRT", "armnn.ElementwiseUnary", computes, "operation=2 truncate=1"},
    {"LOG", "armnn.ElementwiseUnary", computes, "operation=6"},
    {"NEG", "Neg", refuses},
    {"SIN", "Sin", refuses},
    {"COS", "Cos", refuses},
    {"FLOOR", "Floor", refuses},
    {"CEIL", "Ceil", refuses},
    {"ROUND", "Round", refuses},
    {"SIGN", "Sign", refuses},
    {"SQUARE", "Mul", refuses, "", "aa"},
    {"LOGISTIC", "armnn.Activation", computes, "function=0"},
    {"TANH", "armnn.Activation", computes, "function=1 a=1.0 b=1.0"},
    {"RELU", "armnn.Activation", computes, "function=3"},
    {"RELU6", "armnn.Activation", computes, "function=4 a=6.0"},
    {"RELU_0_TO_1", "armnn.Activation", computes, "function=4 a=1.0"},
    {"RELU_N1_TO_1", "armnn.Activation", computes, "function=4 a=1.0 b=-1.0"},
    {"LEAKY_RELU", "armnn.Activation", computes, "a:f function=6"},
    {"ELU", "armnn.Activation", computes, "function=10 a=1.0"},
    {"HARD_SWISH", "armnn.Activation", computes, "function=11"},
    {"GELU", "armnn.Activation", computes, "approximate:b function=12"},
    {"PRELU", "armnn.Prelu", computes},
    {"QUANTIZE", "armnn.Quantize", computes},
    {"DEQUANTIZE", "armnn.Dequantize", computes},
    {"CAST", "tflite.Cast", moves},
    {"DENSIFY", "Identity", moves},

    {"CONV_2D", "armnn.Convolution2d", computes,
     "padding:b stride_x:i stride_y:i activation:b dilation_x:i=1 dilation_y:i=1 dynamic_range=1 grouped=1"},
    {"DEPTHWISE_CONV_2D", "armnn.DepthwiseConvolution2d", computes,
     "padding:b stride_x:i stride_y:i - activation:b dilation_x:i=1 dilation_y:i=1 dynamic_range=1 "
     "weights_last=1"},
    {"TRANSPOSE_CONV", "armnn.TransposeConvolution2d", computes,
     "padding:b stride_x:i stride_y:i activation:b dynamic_range=1", "cbda"},
    {"FULLY_CONNECTED", "armnn.FullyConnected", computes,
     "activation:b shuffled:b keep_dims:b asymmetric:b dynamic_range=1 transposed=1"},
    {"BATCH_MATMUL", "tflite.BatchMatMul", computes, "adjoint_a:b adjoint_b:b asymmetric:b dynamic_range=1"},
    {"MAX_POOL_2D", "armnn.Pooling2d", computes,
     "padding:b stride_x:i stride_y:i size_x:i size_y:i activation:b pool_type=0"},
    {"AVERAGE_POOL_2D", "armnn.Pooling2d", computes,
     "padding:b stride_x:i stride_y:i size_x:i size_y:i activation:b pool_type=1"},
    {"L2_POOL_2D", "armnn.Pooling2d", refuses,
     "padding:b stride_x:i stride_y:i size_x:i size_y:i activation:b pool_type=2"},
    {"RESIZE_BILINEAR", "armnn.Resize", moves, "- - align_corners:b half_pixel_centers:b"},
    {"RESIZE_NEAREST_NEIGHBOR", "armnn.Resize", moves, "align_corners:b half_pixel_centers:b nearest=1"},
    {"LSTM", "tflite.Lstm", computes,
     "activation:b cell_clip:f projection_clip:f - asymmetric:b dynamic_range=1", "astbcdefghijklmnopqruvwx"},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "tflite.Lstm", computes,
     "activation:b cell_clip:f projection_clip:f time_major:b asymmetric:b diagonal:b dynamic_range=1",
     "astbcdefghijklmnopqruvwx"},

    {"SOFTMAX", "armnn.Softmax", computes, "beta:f"},
    {"LOG_SOFTMAX", "LogSoftmax", refuses},
    {"L2_NORMALIZATION", "armnn.L2Normalization", computes, "activation:b"},
    {"LOCAL_RESPONSE_NORMALIZATION", "armnn.Normalization", refuses, "radius:i k:f alpha:f beta:f"},
    {"MEAN", "armnn.Mean", computes, "keep_dims:b"},
    {"SUM", "tflite.Sum", computes, "keep_dims:b"},
    {"REDUCE_PROD", "tflite.Reduce", refuses, "keep_dims:b combine=mul"},
    {"REDUCE_MAX", "tflite.Reduce", moves, "keep_dims:b combine=max"},
    {"REDUCE_MIN", "tflite.Reduce", moves, "keep_dims:b combine=min"},
    {"REDUCE_ANY", "tflite.Reduce", refuses, "keep_dims:b combine=max"},
    {"REDUCE_ALL", "tflite.Reduce", refuses, "keep_dims:b combine=min"},
    {"CUMSUM", "CumSum", refuses, "exclusive:b reverse:b"},
    {"ARG_MIN", "armnn.ArgMinMax", moves, "function=0"},
    {"ARG_MAX", "armnn.ArgMinMax", moves, "function=1"},
    {"TOPK_V2", "TopK", moves},
    {"WHERE", "tflite.Where", moves},
    {"NON_MAX_SUPPRESSION_V4", "tflite.NonMaxSuppression", refuses},
    {"NON_MAX_SUPPRESSION_V5", "tflite.NonMaxSuppression", refuses},

    {"RESHAPE", "Reshape", moves, "shape:I allowzero=1"},
    {"SQUEEZE", "Squeeze", moves, "axes:I"},
    {"EXPAND_DIMS", "Unsqueeze", moves},
    {"TRANSPOSE", "tflite.Transpose", moves},
    {"CONCATENATION", "armnn.Concat", computes, "axis:i activation:b"},
    {"PACK", "armnn.Stack", moves, "- axis:i"},
    {"UNPACK", "tflite.Unpack", moves, "- axis:i"},
    {"SPLIT", "tflite.Split", moves, "", "ba"},
    {"SPLIT_V", "tflite.Split", moves, "", "acb"},
    {"SLICE", "armnn.Slice", moves},
    {"STRIDED_SLICE", "armnn.StridedSlice", moves,
     "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i end_is_size:b"},
    {"PAD", "armnn.Pad", computes},
    {"PADV2", "armnn.Pad", computes},
    {"MIRROR_PAD", "armnn.Pad", moves, "repeat_edge:b"},
    {"SPACE_TO_BATCH_ND", "armnn.SpaceToBatchNd", computes},
    {"BATCH_TO_SPACE_ND", "armnn.BatchToSpaceNd", moves},
    {"SPACE_TO_DEPTH", "armnn.SpaceToDepth", moves, "block_size:i"},
    {"DEPTH_TO_SPACE", "armnn.DepthToSpace", moves, "block_size:i"},
    {"TILE", "Tile", moves},
    {"REVERSE_V2", "tflite.Reverse", moves},
    {"GATHER", "tflite.Gather", moves, "axis:i batch_dims:i"},
    {"GATHER_ND", "GatherND", moves},
    {"EMBEDDING_LOOKUP", "tflite.EmbeddingLookup", computes},
    {"SCATTER_ND", "tflite.ScatterNd", moves},
    {"ONE_HOT", "tflite.OneHot", moves, "axis:i"},
    {"SHAPE", "Shape", moves},
    {"RANK", "tflite.Rank", moves},
    {"FILL", "Expand", moves, "", "ba"},
    {"BROADCAST_TO", "Expand", moves},
    {"BROADCAST_ARGS", "tflite.BroadcastArgs", moves},
    {"ZEROS_LIKE", "tflite.ZerosLike", refuses},
    {"RANGE", "Range", refuses},
    {"IF", "If", moves},
    {"WHILE", "Loop", moves},
};

Attribute fixed_value(const std::string& text) {
  if (std::isalpha(text[0]) != 0) return text;
  return text.ends_with(".0") ? Attribute(static_cast<float>(std::stoi(text)))
                              : Attribute(Index{std::stoi(text)});
}

Attribute read_option(const FlatTable& options, int slot, std::string_view form) {
  const int fallback = form.ends_with("=1") && options.exists() ? 1 : 0;
  switch (form[0]) {
    case 'b': return Index{options.scalar<std::uint8_t>(slot).value_or(fallback)};
    case 'i': return Index{options.scalar<std::int32_t>(slot).value_or(fallback)};
    case 'f': return options.scalar<float>(slot).value_or(0);
    default: return options.vector<std::int32_t, Index>(slot).value_or(Shape{});
  }
}

}  // namespace

const Builtin& find_builtin(const FlatTable& operator_code) {
  static const std::vector<std::string_view> by_code = pieces(names, ' ');
  // Codes outgrew the byte that first held them.
  const std::size_t code = std::max<std::uint32_t>(operator_code.scalar<std::uint8_t>(0).value_or(0),
                                                   operator_code.scalar<std::uint32_t>(3).value_or(0));
  const std::string name =
      code < by_code.size() ? std::string(by_code[code]) : fmt::format("number {}", code);
  if (name == "CUSTOM")
    fail<UnsupportedError>("expected a builtin, found the custom op '{}'", operator_code.text(1));
  const auto* row = std::ranges::find(builtins, name, &Builtin::name);
  if (row == std::end(builtins))
    fail<UnsupportedError>("expected a builtin that anygpu knows, found {}", name);
  return *row;
}

Attributes read_options(const Builtin& builtin, const FlatTable& options) {
  Attributes attributes;
  for (int slot = 0; const std::string_view field : pieces(builtin.attributes, ' ')) {
    if (const std::size_t mark = field.find_first_of(":="); mark != std::string_view::npos) {
      const std::string_view rest = field.substr(mark + 1);
      attributes.emplace(field.substr(0, mark), field[mark] == ':' ? read_option(options, slot, rest)
                                                                   : fixed_value(std::string(rest)));
    }
    ++slot;
  }
  return attributes;
}

}  // namespace anygpu::detail

#include "formats/rten_ops.hpp"

#include "base/fail.hpp"
#include "base/text.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace {

/// In the order of their codes.
constexpr std::string_view kinds =
    "Add ArgMin ArgMax AveragePool BatchNormalization Cast Clip Concat ConstantOfShape Conv ConvTranspose "
    "Cos CumSum Div Equal Erf Expand Flatten Gather Gemm GlobalAveragePool Greater GRU Identity LeakyRelu "
    "Less LessOrEqual Log LogSoftmax LSTM MatMul MaxPool Mod Mul Pad Pow Range ReduceMean ReduceL2 Relu "
    "Reshape Resize Shape Sigmoid Sin Slice Split Sqrt Squeeze Softmax Sub Tanh Transpose Unsqueeze Where "
    "ReduceProd ReduceSum ReduceMin ReduceMax NonZero ScatterElements Tile Not Abs Max Mean Min Sum OneHot "
    "Round Floor Ceil Reciprocal TopK Neg Exp GreaterOrEqual Size Tan Acos Asin Atan InstanceNormalization "
    "HardSigmoid HardSwish And Or Xor Trilu ScatterND NonMaxSuppression Sign GatherElements "
    "LayerNormalization ReduceSumSquare RandomUniform Elu RandomUniformLike RandomNormal RandomNormalLike "
    "Softplus GatherND Gelu Einsum If DequantizeLinear QuantizeLinear DynamicQuantizeLinear MatMulInteger "
    "DepthToSpace ConvInteger CastLike Dropout EyeLike IsNaN IsInf Loop SequenceEmpty SequenceAt "
    "SequenceInsert ConcatFromSequence SplitToSequence SequenceLength SequenceConstruct SequenceErase "
    "GridSample PRelu STFT GlobalMaxPool ReduceL1 Acosh Asinh Atanh Cosh Sinh Multinomial ReverseSequence "
    "DFT Scatter Upsample RotaryEmbedding Attention LpNormalization ReduceLogSum ReduceLogSumExp ";

/// The fields of each attribute table, in slot order, by union tag from 1. Each is ONNX's name and a form:
///   i int32, u uint32, f float, b bool, t data type, s string, I and U their vectors, v a Scalar union,
///   a|b|c an enum. A field that is absent reads as 0, as its value after '=', or with '?' is left out.
constexpr std::string_view tables[] = {
    "axis:i keepdims:b",
    "kernel_shape:U auto_pad:SAME_UPPER|NOTSET pads:U strides:U count_include_pad:b ceil_mode:b",
    "epsilon:f",
    "to:t",
    "axis:i",
    "value:v",
    "auto_pad:SAME_UPPER|NOTSET pads:U group:u strides:U dilations:U",
    "strides:U auto_pad:SAME_UPPER|NOTSET=1 pads:U group:u=1 output_padding:U dilations:U",
    "axis:i",
    "axis:i",
    "alpha:f beta:f transA:b transB:b",
    "direction:forward|reverse|bidirectional hidden_size:u linear_before_reset:b",
    "alpha:f",
    "direction:forward|reverse|bidirectional hidden_size:u",
    "kernel_shape:U auto_pad:SAME_UPPER|NOTSET pads:U strides:U ceil_mode:b",
    "axes:I keepdims:b noop_with_empty_axes:b",
    "allowzero:b",
    ("mode:nearest|linear "
     "coordinate_transformation_mode:half_pixel|asymmetric|align_corners|pytorch_half_pixel "
     "nearest_mode:floor|ceil|round_prefer_floor|round_prefer_ceil"),
    "axis:i num_outputs:i?",
    "axis:i",
    "perm:U",
    "fmod:b",
    "axis:i reduction:none|add|mul|min|max",
    "axis:i",
    "axis:i largest:b sorted:b",
    "alpha:f beta:f",
    "upper:b",
    "reduction:none|add|mul|min|max",
    "center_point_box:b",
    "axis:i epsilon:f",
    "shape:U high:f low:f seed:f?",
    "alpha:f",
    "high:f low:f seed:f?",
    "mean:f scale:f seed:f? shape:U",
    "mean:f scale:f seed:f?",
    "batch_dims:i",
    "approximate:none|tanh",
    "equation:s",
    "",  // If
    "mode:constant|reflect|edge|wrap",
    "axis:i",
    "axis:i output_dtype:t?",
    "mode:DCR|CRD blocksize:u",
    "",
    "start:i? end:i?",
    "seed:i?",
    "dtype:t? k:i",
    "",
    "",  // Loop
    "dtype:t?",
    "axis:i new_axis:b",
    "axis:i keepdims:b=1",
    "align_corners:b",
    "onesided:b=1",
};
constexpr std::uint8_t cum_sum_tag = 61;

template <class Stored, class As = Index>
Attribute scalar_attribute(const FlatTable& table, int slot, std::string_view form) {
  const std::optional<Stored> value = table.scalar<Stored>(slot);
  if (!value && form.ends_with('?')) return {};
  return static_cast<As>(value.value_or(form.ends_with("=1") ? 1 : 0));
}

template <class Stored>
Attribute list_attribute(const FlatTable& table, int slot) {
  const std::optional<Shape> values = table.vector<Stored, Index>(slot);
  return values ? Attribute(*values) : Attribute();
}

/// std::monostate for a field that is left out.
Attribute read_field(const FlatTable& table, int slot, std::string_view form) {
  if (form.find('|') != form.npos) {
    const std::vector<std::string_view> choices = pieces(form.substr(0, form.find('=')), '|');
    const Index choice = std::get<Index>(scalar_attribute<std::uint8_t>(table, slot, form));
    if (choice >= std::ssize(choices))
      fail<UnsupportedError>("expected one of {}, found choice {}", form, choice);
    return std::string(choices[choice]);
  }
  switch (form[0]) {
    case 'i': return scalar_attribute<std::int32_t>(table, slot, form);
    case 'u': return scalar_attribute<std::uint32_t>(table, slot, form);
    case 'f': return scalar_attribute<float, float>(table, slot, form);
    case 'b': return scalar_attribute<std::uint8_t>(table, slot, form);
    case 'I': return list_attribute<std::int32_t>(table, slot);
    case 'U': return list_attribute<std::uint32_t>(table, slot);
    case 's': return std::string(table.text(slot));
    case 't': {
      const Attribute code = scalar_attribute<std::uint8_t>(table, slot, form);
      return std::holds_alternative<Index>(code) ? to_onnx_type(rten_type(std::get<Index>(code))) : code;
    }
    default:
      const FlatTable value = table.table(slot + 1);
      return table.scalar<std::uint8_t>(slot) == 2
                 ? make_constant<float>({}, {value.scalar<float>(0).value_or(0)})
                 : make_constant<std::int32_t>({}, {value.scalar<std::int32_t>(0).value_or(0)});
  }
}

}  // namespace

DataType rten_type(Index code) {
  constexpr DataType types[] = {DataType::int32, DataType::float32, DataType::int8, DataType::uint8};
  if (code >= std::ssize(types))
    fail<UnsupportedError>("expected one of RTen's four data types, found type {}", code);
  return types[code];
}

Node rten_operator(const FlatTable& op) {
  static const std::vector<std::string_view> names = pieces(kinds, ' ');
  const std::size_t code = op.scalar<std::uint8_t>(0).value_or(0);
  const std::size_t tag = op.scalar<std::uint8_t>(1).value_or(0);
  if (code >= names.size())
    fail<UnsupportedError>("expected an RTen operator below code {}, found code {}", names.size(), code);
  Node node{std::string(names[code])};
  if (tag == 0) return node;
  if (tag > std::size(tables) && tag != cum_sum_tag) {
    fail<UnsupportedError>("expected attributes of RTen 0.23, found the later table {} on {}", tag,
                           node.kind);
  }
  const FlatTable table = op.table(2);
  for (int slot = 0; const std::string_view field :
                     pieces(tag == cum_sum_tag ? "exclusive:b reverse:b" : tables[tag - 1], ' ')) {
    const std::size_t colon = field.find(':');
    Attribute value = read_field(table, slot++, field.substr(colon + 1));
    if (!std::holds_alternative<std::monostate>(value))
      node.attributes[std::string(field.substr(0, colon))] = std::move(value);
  }
  return node;
}

}  // namespace anygpu::detail

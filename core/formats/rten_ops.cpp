#include "formats/rten_ops.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "formats/reading.hpp"
#include "formats/rten_schema.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace rten {
namespace {

using Choices = std::span<const std::string_view>;

/// A field of one of RTen's attribute tables, and the ONNX attribute that it becomes.
struct Field {
  enum Type : std::uint8_t {
    byte,
    int32,
    uint32,
    float32,
    int32s,
    uint32s,
    string,
    choice,
    data_type,
    scalar
  };

  const char* attribute = nullptr;  ///< Null in the unused places of a row.
  Type type = byte;
  Slot slot;
  std::uint8_t fallback = 0;  ///< The schema's default.
  bool is_nullable = false;   ///< Whether an absent field gives no attribute, instead of the default.
  Slot tag_slot;              ///< Of a union.
  Choices choices;            ///< ONNX's names for the values of an enum.
};

constexpr Field bool_field(const char* name, Slot slot, bool fallback = false) {
  return {name, Field::byte, slot, fallback};
}
constexpr Field uint_field(const char* name, Slot slot, std::uint8_t fallback = 0) {
  return {name, Field::uint32, slot, fallback};
}
constexpr Field int_field(const char* name, Slot slot) { return {name, Field::int32, slot}; }
constexpr Field float_field(const char* name, Slot slot) { return {name, Field::float32, slot}; }
constexpr Field ints_field(const char* name, Slot slot) { return {name, Field::int32s, slot}; }
constexpr Field uints_field(const char* name, Slot slot) { return {name, Field::uint32s, slot}; }
constexpr Field string_field(const char* name, Slot slot) { return {name, Field::string, slot}; }
constexpr Field type_field(const char* name, Slot slot) { return {name, Field::data_type, slot}; }

constexpr Field scalar_field(const char* name, Slot tag_slot, Slot slot) {
  return {.attribute = name, .type = Field::scalar, .slot = slot, .tag_slot = tag_slot};
}

template <class Enum = std::uint8_t>
constexpr Field enum_field(const char* name, Slot slot, Choices choices, Enum fallback = {}) {
  return {.attribute = name,
          .type = Field::choice,
          .slot = slot,
          .fallback = static_cast<std::uint8_t>(fallback),
          .choices = choices};
}

constexpr Field nullable(Field field) {
  field.is_nullable = true;
  return field;
}

// ONNX's names for the values of RTen's enums, in the order of their codes.
constexpr std::string_view approximations[] = {"none", "tanh"};
constexpr std::string_view auto_pads[] = {"SAME_UPPER", "NOTSET"};
constexpr std::string_view coordinate_modes[] = {"half_pixel", "asymmetric", "align_corners",
                                                 "pytorch_half_pixel"};
constexpr std::string_view depth_to_space_modes[] = {"DCR", "CRD"};
constexpr std::string_view directions[] = {"forward", "reverse", "bidirectional"};
constexpr std::string_view nearest_modes[] = {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"};
constexpr std::string_view pad_modes[] = {"constant", "reflect", "edge", "wrap"};
constexpr std::string_view reductions[] = {"none", "add", "mul", "min", "max"};
constexpr std::string_view resize_modes[] = {"nearest", "linear"};

/// Several operators may share a table: ArgMin uses ArgMax's, and every reduction uses ReduceMean's. The
/// subgraphs of If and Loop are left to the reader of graphs.
struct AttributeTable {
  OperatorAttrs tag;
  std::array<Field, 6> fields = {};
};

constexpr AttributeTable attribute_tables[] = {
    {OperatorAttrs::NONE},
    {OperatorAttrs::ArgMax,
     {int_field("axis", ArgMaxAttrs::axis), bool_field("keepdims", ArgMaxAttrs::keep_dims)}},
    {OperatorAttrs::AveragePool,
     {uints_field("kernel_shape", AveragePoolAttrs::kernel_size),
      enum_field("auto_pad", AveragePoolAttrs::auto_pad, auto_pads),
      uints_field("pads", AveragePoolAttrs::pads), uints_field("strides", AveragePoolAttrs::strides),
      bool_field("count_include_pad", AveragePoolAttrs::count_include_pad),
      bool_field("ceil_mode", AveragePoolAttrs::ceil_mode)}},
    {OperatorAttrs::BatchNormalization, {float_field("epsilon", BatchNormalizationAttrs::epsilon)}},
    {OperatorAttrs::Cast, {type_field("to", CastAttrs::to)}},
    {OperatorAttrs::CastLike},
    {OperatorAttrs::Concat, {int_field("axis", ConcatAttrs::axis)}},
    {OperatorAttrs::ConcatFromSequence,
     {int_field("axis", ConcatFromSequenceAttrs::axis),
      bool_field("new_axis", ConcatFromSequenceAttrs::new_axis)}},
    {OperatorAttrs::ConstantOfShape,
     {scalar_field("value", ConstantOfShapeAttrs::value_type, ConstantOfShapeAttrs::value)}},
    {OperatorAttrs::Conv,
     {enum_field("auto_pad", ConvAttrs::auto_pad, auto_pads), uints_field("pads", ConvAttrs::pads),
      uint_field("group", ConvAttrs::groups), uints_field("strides", ConvAttrs::strides),
      uints_field("dilations", ConvAttrs::dilations)}},
    {OperatorAttrs::ConvTranspose,
     {uints_field("strides", ConvTransposeAttrs::strides),
      enum_field("auto_pad", ConvTransposeAttrs::auto_pad, auto_pads, AutoPad::NotSet),
      uints_field("pads", ConvTransposeAttrs::pads), uint_field("group", ConvTransposeAttrs::groups, 1),
      uints_field("output_padding", ConvTransposeAttrs::output_padding),
      uints_field("dilations", ConvTransposeAttrs::dilations)}},
    {OperatorAttrs::CumSum,
     {bool_field("exclusive", CumSumAttrs::exclusive), bool_field("reverse", CumSumAttrs::reverse)}},
    {OperatorAttrs::DepthToSpace,
     {enum_field("mode", DepthToSpaceAttrs::mode, depth_to_space_modes),
      uint_field("blocksize", DepthToSpaceAttrs::block_size)}},
    {OperatorAttrs::DequantizeLinear, {int_field("axis", DequantizeLinearAttrs::axis)}},
    {OperatorAttrs::Dropout, {nullable(int_field("seed", DropoutAttrs::seed))}},
    {OperatorAttrs::Einsum, {string_field("equation", EinsumAttrs::equation)}},
    {OperatorAttrs::Elu, {float_field("alpha", EluAttrs::alpha)}},
    {OperatorAttrs::EyeLike,
     {nullable(type_field("dtype", EyeLikeAttrs::dtype)), int_field("k", EyeLikeAttrs::k)}},
    {OperatorAttrs::Flatten, {int_field("axis", FlattenAttrs::axis)}},
    {OperatorAttrs::Gather, {int_field("axis", GatherAttrs::axis)}},
    {OperatorAttrs::GatherND, {int_field("batch_dims", GatherNDAttrs::batch_dims)}},
    {OperatorAttrs::Gelu, {enum_field("approximate", GeluAttrs::approximate, approximations)}},
    {OperatorAttrs::Gemm,
     {float_field("alpha", GemmAttrs::alpha), float_field("beta", GemmAttrs::beta),
      bool_field("transA", GemmAttrs::transpose_a), bool_field("transB", GemmAttrs::transpose_b)}},
    {OperatorAttrs::GridSample, {bool_field("align_corners", GridSampleAttrs::align_corners)}},
    {OperatorAttrs::GRU,
     {enum_field("direction", GRUAttrs::direction, directions),
      uint_field("hidden_size", GRUAttrs::hidden_size),
      bool_field("linear_before_reset", GRUAttrs::linear_before_reset)}},
    {OperatorAttrs::HardSigmoid,
     {float_field("alpha", HardSigmoidAttrs::alpha), float_field("beta", HardSigmoidAttrs::beta)}},
    {OperatorAttrs::If},
    {OperatorAttrs::IsInf},
    {OperatorAttrs::LayerNormalization,
     {int_field("axis", LayerNormalizationAttrs::axis),
      float_field("epsilon", LayerNormalizationAttrs::epsilon)}},
    {OperatorAttrs::LeakyRelu, {float_field("alpha", LeakyReluAttrs::alpha)}},
    {OperatorAttrs::Loop},
    {OperatorAttrs::LSTM,
     {enum_field("direction", LSTMAttrs::direction, directions),
      uint_field("hidden_size", LSTMAttrs::hidden_size)}},
    {OperatorAttrs::MaxPool,
     {uints_field("kernel_shape", MaxPoolAttrs::kernel_size),
      enum_field("auto_pad", MaxPoolAttrs::auto_pad, auto_pads), uints_field("pads", MaxPoolAttrs::pads),
      uints_field("strides", MaxPoolAttrs::strides), bool_field("ceil_mode", MaxPoolAttrs::ceil_mode)}},
    {OperatorAttrs::Mod, {bool_field("fmod", ModAttrs::fmod)}},
    {OperatorAttrs::NonMaxSuppression, {bool_field("center_point_box", NonMaxSuppressionAttrs::box_order)}},
    {OperatorAttrs::OneHot, {int_field("axis", OneHotAttrs::axis)}},
    {OperatorAttrs::Pad, {enum_field("mode", PadAttrs::mode, pad_modes)}},
    {OperatorAttrs::QuantizeLinear,
     {int_field("axis", QuantizeLinearAttrs::axis),
      nullable(type_field("output_dtype", QuantizeLinearAttrs::output_dtype))}},
    {OperatorAttrs::RandomNormal,
     {float_field("mean", RandomNormalAttrs::mean), float_field("scale", RandomNormalAttrs::scale),
      nullable(float_field("seed", RandomNormalAttrs::seed)),
      uints_field("shape", RandomNormalAttrs::shape)}},
    {OperatorAttrs::RandomNormalLike,
     {float_field("mean", RandomNormalLikeAttrs::mean), float_field("scale", RandomNormalLikeAttrs::scale),
      nullable(float_field("seed", RandomNormalLikeAttrs::seed))}},
    {OperatorAttrs::RandomUniform,
     {uints_field("shape", RandomUniformAttrs::shape), float_field("high", RandomUniformAttrs::high),
      float_field("low", RandomUniformAttrs::low), nullable(float_field("seed", RandomUniformAttrs::seed))}},
    {OperatorAttrs::RandomUniformLike,
     {float_field("high", RandomUniformLikeAttrs::high), float_field("low", RandomUniformLikeAttrs::low),
      nullable(float_field("seed", RandomUniformLikeAttrs::seed))}},
    {OperatorAttrs::ReduceMean,
     {ints_field("axes", ReduceMeanAttrs::axes), bool_field("keepdims", ReduceMeanAttrs::keep_dims),
      bool_field("noop_with_empty_axes", ReduceMeanAttrs::noop_with_empty_axes)}},
    {OperatorAttrs::Reshape, {bool_field("allowzero", ReshapeAttrs::allow_zero)}},
    {OperatorAttrs::Resize,
     {enum_field("mode", ResizeAttrs::mode, resize_modes),
      enum_field("coordinate_transformation_mode", ResizeAttrs::coord_mode, coordinate_modes),
      enum_field("nearest_mode", ResizeAttrs::nearest_mode, nearest_modes)}},
    {OperatorAttrs::ScatterElements,
     {int_field("axis", ScatterElementsAttrs::axis),
      enum_field("reduction", ScatterElementsAttrs::reduction, reductions)}},
    {OperatorAttrs::ScatterND, {enum_field("reduction", ScatterNDAttrs::reduction, reductions)}},
    {OperatorAttrs::SequenceEmpty, {nullable(type_field("dtype", SequenceEmptyAttrs::dtype))}},
    {OperatorAttrs::Shape,
     {nullable(int_field("start", ShapeAttrs::start)), nullable(int_field("end", ShapeAttrs::end))}},
    {OperatorAttrs::Softmax, {int_field("axis", SoftmaxAttrs::axis)}},
    {OperatorAttrs::Split,
     {int_field("axis", SplitAttrs::axis), nullable(int_field("num_outputs", SplitAttrs::num_outputs))}},
    {OperatorAttrs::SplitToSequence,
     {int_field("axis", SplitToSequenceAttrs::axis),
      bool_field("keepdims", SplitToSequenceAttrs::keep_dims, true)}},
    {OperatorAttrs::STFT, {bool_field("onesided", STFTAttrs::onesided, true)}},
    {OperatorAttrs::TopK,
     {int_field("axis", TopKAttrs::axis), bool_field("largest", TopKAttrs::largest),
      bool_field("sorted", TopKAttrs::sorted)}},
    {OperatorAttrs::Transpose, {uints_field("perm", TransposeAttrs::perm)}},
    {OperatorAttrs::Trilu, {bool_field("upper", TriluAttrs::upper)}},
};

template <class Stored, class As = Index>
Attribute read_number(const FlatTable& table, const Field& field) {
  return static_cast<As>(table.get<Stored>(field.slot, field.fallback));
}

template <class Stored>
Attribute read_list(const FlatTable& table, const Field& field) {
  const std::optional<Shape> values = table.vector<Stored, Index>(field.slot);
  return values ? Attribute(*values) : Attribute();
}

std::string read_choice(const FlatTable& table, const Field& field) {
  const std::size_t code = table.get<std::uint8_t>(field.slot, field.fallback);
  if (code >= field.choices.size()) {
    fail<UnsupportedError>(
        "value {} of the attribute '{}' is newer than the RTen schema that anygpu knows; the supported "
        "values are {}",
        code, field.attribute, fmt::join(field.choices, ", "));
  }
  return std::string(field.choices[code]);
}

ConstantPtr read_scalar(const FlatTable& table, const Field& field) {
  const FlatTable value = table.table(field.slot);
  if (table.get<Scalar>(field.tag_slot) == Scalar::FloatScalar)
    return make_constant<float>({}, {value.get<float>(FloatScalar::value)});
  return make_constant<std::int32_t>({}, {value.get<std::int32_t>(IntScalar::value)});
}

/// Returns std::monostate for a field that gives no attribute.
Attribute read_field(const FlatTable& table, const Field& field) {
  if (field.is_nullable && !table.has(field.slot)) return {};
  switch (field.type) {
    case Field::byte: return read_number<std::uint8_t>(table, field);
    case Field::int32: return read_number<std::int32_t>(table, field);
    case Field::uint32: return read_number<std::uint32_t>(table, field);
    case Field::float32: return read_number<float, float>(table, field);
    case Field::int32s: return read_list<std::int32_t>(table, field);
    case Field::uint32s: return read_list<std::uint32_t>(table, field);
    case Field::string: return std::string(table.text(field.slot));
    case Field::choice: return read_choice(table, field);
    case Field::data_type: return to_onnx_type(rten_type(table.get<std::uint8_t>(field.slot)));
    case Field::scalar: return read_scalar(table, field);
  }
  return {};
}

const AttributeTable* find_attribute_table(const FlatTable& op) {
  const auto* row = std::ranges::find(attribute_tables, op.get<OperatorAttrs>(OperatorNode::attrs_type),
                                      &AttributeTable::tag);
  return row == std::end(attribute_tables) ? nullptr : row;
}

}  // namespace
}  // namespace rten

DataType rten_type(Index code) {
  // RTen's DataType and ConstantDataType both have this order.
  constexpr DataType types[] = {DataType::int32, DataType::float32, DataType::int8, DataType::uint8};
  if (code >= std::ssize(types)) {
    fail<UnsupportedError>(
        "element type {} is newer than the RTen schema that anygpu knows; the supported types are int32, "
        "float32, int8 and uint8",
        code);
  }
  return types[code];
}

Node rten_operator(const FlatTable& op) {
  const std::size_t code = op.get<std::uint8_t>(rten::OperatorNode::type);
  if (code < std::size(rten::operator_names)) {
    const std::string_view name = rten::operator_names[code];
    return rten::find_attribute_table(op) ? Node{std::string(name)} : unknown_op(name);
  }
  const std::size_t later = code - std::size(rten::operator_names);
  if (later < std::size(rten::later_operator_names)) return unknown_op(rten::later_operator_names[later]);
  return unknown_op(fmt::format("newer RTen operator {}", code));
}

Attributes rten_attributes(const FlatTable& op) {
  Attributes attributes;
  const rten::AttributeTable* row = rten::find_attribute_table(op);
  if (!row || op.get<std::uint8_t>(rten::OperatorNode::type) >= std::size(rten::operator_names))
    return attributes;
  for (const rten::Field& field : row->fields) {
    if (!field.attribute) break;
    Attribute value = rten::read_field(op.table(rten::OperatorNode::attrs), field);
    if (!std::holds_alternative<std::monostate>(value)) attributes[field.attribute] = std::move(value);
  }
  return attributes;
}

}  // namespace anygpu::detail

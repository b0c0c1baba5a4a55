// The ops of com.microsoft that ONNX Runtime's static and dynamic quantisers write. Each means its float op
// between DequantizeLinear and QuantizeLinear.
#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/blocks.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/onnx/quantized.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Value one_number(const Call& in, Input input) {
  if (in[input].count() != 1)
    fail<ModelError>("expected one value for {}, found the shape {}", input.label(),
                     describe(in[input].shape()));
  return reshape(in[input], {});
}

/// From a scale and the optional zero point after it.
Value real_of(const Call& in, const Value& stored, std::size_t scale_input) {
  const bool has_zero_point = in.has(scale_input + 1);
  return dequantize(stored, one_number(in, scale_input),
                    has_zero_point
                        ? std::optional(cast(one_number(in, scale_input + 1), compute_type(stored.type)))
                        : std::nullopt);
}

/// Of the input at this position, which its scale and zero point follow.
Value real_operand(const Call& in, std::size_t position) { return real_of(in, in[position], position + 1); }

Value stored_result(const Call& in, const Value& real, std::size_t scale_input, DataType type) {
  const auto zero_point =
      in.has(scale_input + 1) ? std::optional(one_number(in, scale_input + 1)) : std::nullopt;
  return quantize(real, one_number(in, scale_input), zero_point,
                  quantize_rule(zero_point ? zero_point->type : type));
}

template <Fn fn>
Outputs qlinear_binary(const Call& in) {
  return stored_result(in, apply(fn, {real_operand(in, 0), real_operand(in, 3)}), 6, in[0].type);
}

Value unary_result(const Call& in, const Value& real) { return stored_result(in, real, 3, in[0].type); }

Outputs qlinear_leaky_relu(const Call& in) {
  return unary_result(in, lower_as(in, "LeakyRelu", {real_operand(in, 0)}, in.node().attributes)[0]);
}

Outputs qlinear_softmax(const Call& in) {
  const Value x = real_operand(in, 0);
  const Index axis = in.integer("axis", -1);
  const bool flattens = in.required<Index>("opset") < 13;
  return unary_result(in, (flattens ? normalize : normalize_along)({Normalize::softmax}, x, axis));
}

/// An average commutes with dequantising, so it reads the bytes, unless it counts padding as zeros.
Outputs qlinear_average(const Call& in, std::string_view kind) {
  const bool channels_last = in.flag("channels_last");
  const bool reads_bytes = !in.flag("count_include_pad");
  Value x = reads_bytes ? cast(in[0], float32) : real_operand(in, 0);
  require_rank(x, channels_last ? 3 : 0, max_rank);
  const auto image = [&](const Value& each) { return channels_last ? move_axis(each, -1, 1) : each; };
  const Shape pixels = slice_of(all_axes(x.rank()), std::min<Index>(2, x.rank()), x.rank());
  const auto count = static_cast<double>(image(x).layout.permuted(pixels).count());
  // A sum of integers reads the bytes where they lie.
  Value y = kind == "GlobalAveragePool" && count < 0x1p23
                ? cast(reduce(Fn::add, cast(image(in[0]), int32), pixels), float32) / count
                : lower_as(in, kind, {image(x)}, in.node().attributes)[0];
  if (channels_last) y = move_axis(y, 1, -1);
  return unary_result(in, reads_bytes ? real_of(in, y, 1) : y);
}

Outputs qlinear_concat(const Call& in) {
  const std::size_t count = in.node().listed_inputs();
  if (count % 3 != 2)
    fail<ModelError>(
        "expected the result's scale and zero point and then three inputs for each tensor, found {} inputs",
        count);
  std::vector<Value> parts;
  for (std::size_t first = 2; first < count; first += 3) {
    parts.push_back(stored_result(in, real_operand(in, first), 0, in[first].type));
    in.builder().narrow(parts.back());
  }
  return concat(parts, in.required<Index>("axis"));
}

Outputs qlinear_where(const Call& in) {
  return stored_result(in, where(in[0], real_operand(in, 1), real_operand(in, 4)), 7, in[1].type);
}

Outputs qgemm(const Call& in) {
  constexpr QuantizedInputs a_inputs{{0, "A"}, {2, "a_zero_point"}};
  constexpr QuantizedInputs b_inputs{{3, "B"}, {5, "b_zero_point"}};
  constexpr Input a_scale{1, "a_scale"};
  constexpr Input b_scale{4, "b_scale"};
  constexpr Input bias{6, "C"};
  constexpr std::size_t y_scale = 7;
  const auto matrix = [&](const QuantizedInputs& inputs, std::string_view transposes, Index axis) {
    require_rank(in[inputs.values], 2, 2);
    QuantizedValue result = quantized_operand(in, inputs, in.flag(transposes) ? 1 - axis : axis);
    return in.flag(transposes) ? transposed(result) : result;
  };
  Value sums = integer_matmul(matrix(a_inputs, "transA", 0), matrix(b_inputs, "transB", 1));
  if (in.has(bias)) sums = sums + broadcast_to(in[bias], sums.shape());
  const Value y = cast(sums, float32) *
                  spread_along(one_number(in, a_scale) * in.real("alpha", 1) * in[b_scale], sums, 1);
  return in.has(y_scale) ? stored_result(in, y, y_scale, in[0].type) : y;
}

/// The result has the type of the scales.
Value scaled_product(const QuantizedValue& a, const Value& a_scale, const QuantizedValue& b,
                     const Value& b_scale, const std::optional<Value>& bias) {
  const Value sums = cast(integer_matmul(a, b), float32);
  const Value y = sums * (cast(a_scale, float32) * cast(b_scale, float32));
  return cast(bias ? y + cast(*bias, float32) : y, a_scale.type);
}

Outputs matmul_integer_to_float(const Call& in) {
  constexpr QuantizedInputs a{{0, "A"}, {4, "a_zero_point"}};
  constexpr QuantizedInputs b{{1, "B"}, {5, "b_zero_point"}};
  return scaled_product(quantized_operand(in, a, -2), in[{2, "a_scale"}], quantized_operand(in, b, -1),
                        in[{3, "b_scale"}], in.optional({6, "bias"}));
}

Outputs dynamic_quantize_matmul(const Call& in) {
  constexpr QuantizedInputs b{{1, "B"}, {3, "b_zero_point"}};
  const std::vector<Value> a = lower_as(in, "DynamicQuantizeLinear", {in[0]}, {}, 3);
  return scaled_product({a[0], a[2]}, a[1], quantized_operand(in, b, -1), in[{2, "b_scale"}],
                        in.optional({4, "bias"}));
}

/// The weights stay 8-bit, and the states stay floats. ONNX Runtime also rounds the states to 8 bits before
/// each product, so it is a little further from the float model.
Outputs dynamic_quantize_lstm(const Call& in) {
  constexpr std::size_t lstm_inputs = 8;
  std::vector<std::optional<Value>> inputs(lstm_inputs);
  for (std::size_t i = 0; i < lstm_inputs; ++i) inputs[i] = in.optional(i);
  for (const std::size_t position : {1, 2}) {
    const Value& codes = in[position];  // [directions, inputs, gates]
    require_rank(codes, 3, 3);
    const auto parameter = [&](std::size_t which) {
      const Value& values = in[lstm_inputs + 2 * (position - 1) + which];
      return reshape(values, {codes.size(0), 1, values.rank() == 2 ? values.size(1) : 1});
    };
    inputs[position] = move_axis(
        dequantize_blocks(codes, 1, {parameter(0), parameter(1), std::max<Index>(codes.size(1), 1)}), 1, 2);
  }
  return lower_in_place_of(in, "LSTM", inputs, in.node().attributes);
}

constexpr OpRow qlinear_rows[] = {
    {"com.microsoft.QLinearAdd", 2, 8, "", qlinear_binary<Fn::add>},
    {"com.microsoft.QLinearMul", 2, 8, "", qlinear_binary<Fn::mul>},
    {"com.microsoft.QLinearSigmoid", 2, 5, "",
     [](const Call& in) -> Outputs { return unary_result(in, sigmoid(real_operand(in, 0))); }},
    {"com.microsoft.QLinearLeakyRelu", 2, 5, "alpha", qlinear_leaky_relu},
    {"com.microsoft.QLinearSoftmax", 2, 5, "axis opset", qlinear_softmax},
    {"com.microsoft.QLinearAveragePool", 2, 5,
     "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
     [](const Call& in) { return qlinear_average(in, "AveragePool"); }},
    {"com.microsoft.QLinearGlobalAveragePool", 2, 5, "channels_last",
     [](const Call& in) { return qlinear_average(in, "GlobalAveragePool"); }},
    {"com.microsoft.QLinearReduceMean", 2, 5, "axes keepdims",
     [](const Call& in) { return qlinear_average(in, "ReduceMean"); }},
    {"com.microsoft.QLinearConcat", 5, any_number, "axis", qlinear_concat},
    {"com.microsoft.QLinearWhere", 9, 9, "", qlinear_where},
    {"com.microsoft.QGemm", 6, 9, "alpha transA transB", qgemm},
    {"com.microsoft.MatMulIntegerToFloat", 4, 7, "", matmul_integer_to_float},
    {"com.microsoft.DynamicQuantizeMatMul", 3, 5, "", dynamic_quantize_matmul},
    {"com.microsoft.DynamicQuantizeLSTM", 3, 12,
     "activation_alpha activation_beta activations clip direction hidden_size input_forget",
     dynamic_quantize_lstm},
};

}  // namespace

std::span<const OpRow> qlinear_ops() { return qlinear_rows; }

}  // namespace anygpu::detail

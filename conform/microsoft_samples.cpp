#include "conform/op_samples.hpp"

namespace anygpu::detail::conform {

std::vector<Row> microsoft_rows() {
  using enum DataType;
  // Scales that are powers of two keep most results exact, so that no tie depends on a device's rounding.
  const Operand scale{{}, float32, 0.0625, 0.0625};
  const Operand zero_point{{}, uint8, 100, 150};
  const Operand x{{3, 5, 7}};
  const Operand none{.role = Operand::absent};
  const auto bytes = [](const Shape& shape) { return Operand{shape, uint8, 110, 140}; };
  const auto weights = [](const Shape& shape, DataType type, double low, double high) {
    return Operand{shape, type, low, high, Operand::weights};
  };
  const auto scales = [&](const Shape& shape) { return weights(shape, float32, 0.01, 0.05); };
  const auto unary = [&](const Shape& shape) {
    return std::vector{bytes(shape), scale, zero_point, scale, zero_point};
  };
  const Operand matrix = weights({7, 9}, uint8, 0, 256);
  const Operand matrix_zero_points = weights({9}, uint8, 100, 150);
  const Operand signed_zero_points = weights({2}, int8, -9, 9);
  const Operand image{{2, 5, 6, 4}};
  const Operand channels{{4}};
  const Operand ids{{2, 5}, int32, 0, 9};
  const Operand table = bytes({9, 7});
  const Attributes two_groups{{"groups", Index{2}}, {"activation", Index{1}}};
  return {
      {"QLinearAdd QLinearMul",
       {bytes({5, 7}), scale, zero_point, bytes({7}), scale, zero_point, scale, zero_point}},
      {"QLinearSigmoid", unary({5, 7})},
      {"QLinearLeakyRelu", unary({5, 7}), {{"alpha", 0.25F}}},
      {"QLinearSoftmax", unary({5, 7}), {{"opset", Index{13}}}},
      {"QLinearAveragePool", unary({2, 3, 5, 6}), {{"kernel_shape", Shape{2, 2}}}},
      {"QLinearGlobalAveragePool", unary({2, 3, 4, 4})},
      {"QLinearReduceMean", unary({3, 5, 8}), {{"axes", Shape{2}}}},
      {"QLinearConcat",
       {scale, zero_point, bytes({5, 7}), scale, zero_point, bytes({5, 2}), scale, zero_point},
       {{"axis", Index{1}}}},
      {"QLinearWhere",
       {{{5, 7}, boolean, 0, 2},
        bytes({5, 7}),
        scale,
        zero_point,
        bytes({7}),
        scale,
        zero_point,
        scale,
        zero_point}},
      {"QGemm", {bytes({5, 7}), scale, zero_point, matrix, scales({9}), matrix_zero_points}},
      {"MatMulIntegerToFloat", {bytes({5, 7}), matrix, scale, scales({9}), zero_point, matrix_zero_points}},
      {"DynamicQuantizeMatMul", {x, matrix, scales({9}), matrix_zero_points}},
      {"DynamicQuantizeLSTM",
       {x, weights({2, 7, 16}, int8, -30, 30), weights({2, 4, 16}, int8, -30, 30), none, none, none, none,
        none, scales({2}), signed_zero_points, scales({2}), signed_zero_points},
       {{"direction", std::string("bidirectional")}, {"hidden_size", Index{4}}},
       3},
      {"MatMulNBits",
       {{{5, 40}}, weights({9, 3, 8}, uint8, 0, 256), scales({9, 3}), weights({9, 2}, uint8, 0, 256)},
       {{"K", Index{40}}, {"N", Index{9}}, {"block_size", Index{16}}}},
      {"GatherBlockQuantized",
       {weights({9, 16}, uint8, 0, 256), {{2, 3}, int64, -9, 9}, scales({9, 2})},
       {{"block_size", Index{16}}}},
      {"FusedMatMul", {x, {{3, 9, 7}}}, {{"transB", Index{1}}, {"alpha", 0.5F}}},
      {"FusedGemm", {{{5, 7}}, {{7, 9}}, {{9}}}, {{"activation", std::string("Tanh")}}},
      {"GemmFastGelu", {x, {{7, 9}}, {{9}}}},
      {"FusedConv", {image, {{4, 5, 3, 3}}, channels}, {{"activation", std::string("Relu")}}},
      {"NhwcConv", {image, {{4, 3, 3, 4}}, channels}},
      {"GroupNorm", {image, channels, channels}, two_groups},
      {"SkipGroupNorm", {image, channels, channels, image}, two_groups},
      {"BiasSplitGelu", {{{3, 5, 8}}, {{8}}}},
      {"EmbedLayerNormalization",
       {ids, ids, {{9, 7}}, {{9, 7}}, {{9, 7}}, {{7}}, {{7}}, {{2, 5}, int32, 0, 2}},
       {},
       2},
      {"QEmbedLayerNormalization",
       {ids, ids, table, table, table, bytes({7}), bytes({7}), none, scale, scale, scale, scale, scale,
        zero_point, zero_point, zero_point, zero_point, zero_point}},
      {"Attention", {x, {{7, 24}}, {{24}}, {{3}, int32, 1, 6}}, {{"num_heads", Index{2}}}},
      {"QAttention",
       {bytes(x.shape), weights({7, 24}, int8, -9, 9), {{24}}, scale, scale, none, zero_point},
       {{"num_heads", Index{2}}}},
      {"SkipLayerNormalization", {x, x, {{7}}, {{7}}}},
      {"SkipSimplifiedLayerNormalization", {x, x, {{7}}}},
      {"RotaryEmbedding", {{{2, 5, 24}}, {{2, 5}, int64, 0, 9}, {{9, 4}}, {{9, 4}}}},
      {"MultiHeadAttention",
       {{{2, 5, 24}}, {{2, 7, 24}}, {{2, 7, 12}}, {{60}}, {{2, 7}, int32, 0, 2}},
       {{"num_heads", Index{3}}}},
      {"GroupQueryAttention",
       {{{2, 3, 64}},
        none,
        none,
        {{2, 2, 6, 8}},
        {{2, 2, 6, 8}},
        {{2}, int32, 4, 9},
        weights({}, int32, 9, 9),
        {{9, 4}},
        {{9, 4}}},
       {{"num_heads", Index{4}}, {"kv_num_heads", Index{2}}, {"do_rotary", Index{1}}},
       3},
  };
}

}  // namespace anygpu::detail::conform

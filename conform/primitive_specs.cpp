#include <cmath>

#include "conform/cases.hpp"

namespace anygpu::detail::conform {
namespace {

using enum DataType;

Make copy(const Shape& from, const Shape& to, DataType type = float32) {
  return [=](Fixture& fixture) {
    const View source = fixture.input(from, type, -1e9, 1e9);
    return copy_instruction(source.with(source.layout.broadcast_to(to)), fixture.output(to, type));
  };
}

Make matmul(const Shape& batch, Index rows, Index k, Index columns, bool constant, DataType type = float32) {
  return [=](Fixture& fixture) {
    const double reach = is_float(type) ? 1 : type == int16 ? 32768 : 1e5;
    const View left = fixture.input(joined(batch, {rows, k}), type, -reach, reach);
    View right = constant ? fixture.weights({k, columns})
                          : fixture.input(joined(batch, {k, columns}), type, -reach, reach);
    right.layout = right.layout.broadcast_to(joined(batch, {k, columns}));
    return plain(fixture, MatMul{}, {left, right}, joined(batch, {rows, columns}));
  };
}

/// [N, D, H, W] of the output, with as much padding after the input as before.
Shape slid(const Window& window, Shape pixels) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Index reach = (window.size[axis] - 1) * window.dilation[axis] + 1;
    pixels[1 + axis] = (pixels[1 + axis] + 2 * window.pad[axis] - reach) / window.stride[axis] + 1;
  }
  return pixels;
}

Make conv(const Window& window, const Shape& pixels, Index groups, Index channels, Index outputs,
          bool constant = true) {
  return [=](Fixture& fixture) {
    const View image = fixture.input(joined(joined({groups}, pixels), {channels}));
    const Shape filter{groups, window.size[0], window.size[1], window.size[2], channels, outputs};
    return plain(fixture, Conv{window}, {image, constant ? fixture.weights(filter) : fixture.input(filter)},
                 joined(joined({groups}, slid(window, pixels)), {outputs}));
  };
}

Make depthwise(const Window& window, const Shape& pixels, Index channels) {
  return [=](Fixture& fixture) {
    const View image = fixture.input(joined(pixels, {channels}));
    const View filter = fixture.weights({window.size[0], window.size[1], window.size[2], channels});
    return plain(fixture, Depthwise{window}, {image, filter}, joined(slid(window, pixels), {channels}));
  };
}

Make pool(Fn combine, const Window& window, const Shape& pixels, Index channels, DataType type = float32) {
  return [=](Fixture& fixture) {
    // Below zero, so that padding which counted as zero would show.
    const View image = fixture.input(joined(pixels, {channels}), type, -9, -1);
    return plain(fixture, Pool{combine, window}, {image}, joined(slid(window, pixels), {channels}));
  };
}

Make reduce(Fn combine, const Shape& shape, Index axis, DataType type = float32, double low = 0.5,
            double high = 1.6) {
  return [=](Fixture& fixture) {
    View input = fixture.input(shape, type, low, high);
    input.layout = input.layout.moved(axis, -1);
    return plain(fixture, Reduce{combine}, {input}, slice_of(input.shape(), 0, input.rank() - 1));
  };
}

Make normalize(Normalize::Kind kind, const Shape& shape, double low, double high) {
  return [=](Fixture& fixture) {
    return plain(fixture, Normalize{kind, 1e-5F}, {fixture.input(shape, float32, low, high)}, shape);
  };
}

/// A row that is all masked, one that is partly so, and one with a NaN.
Make masked_softmax(bool zeroes_masked_rows) {
  return [=](Fixture& fixture) {
    const Shape shape{3, 301};
    Array values(element_count(shape), -INFINITY);
    values[400] = values[500] = -3e38;
    values[700] = NAN;
    return plain(fixture, Normalize{.kind = Normalize::softmax, .zeroes_masked_rows = zeroes_masked_rows},
                 {fixture.input_of(shape, float32, values)}, shape);
  };
}

/// With factors that are whole numbers in [low, high).
Make on_whole_numbers(const Make& make, double low = -3, double high = 4) {
  return [=](Fixture& fixture) {
    fixture.whole_range = {low, high};
    const Instruction instruction = make(fixture);
    fixture.whole_range.reset();
    return instruction;
  };
}

constexpr Window same3x3{.size = {1, 3, 3}, .pad = {0, 1, 1}};
constexpr Window halving{.size = {1, 3, 3}, .stride = {1, 2, 2}, .pad = {0, 1, 1}};
constexpr Window lopsided{.size = {1, 2, 5}, .stride = {1, 3, 1}, .dilation = {1, 1, 2}, .pad = {0, 0, 3}};
constexpr Window volume{.size = {3, 2, 2}, .stride = {2, 1, 1}, .dilation = {1, 2, 1}, .pad = {1, 1, 0}};

/// For inputs that are exact in float16, so that only the result's own rounding counts.
constexpr Tolerance one_rounding{0x1p-11 + 2e-5, 1};

}  // namespace

Instruction plain(Fixture& fixture, const Primitive& primitive, const std::vector<View>& inputs,
                  const Shape& shape) {
  const DataType type = compute_type(inputs[0].type);
  return {primitive, inputs, Epilogue::of_result(type), fixture.output(shape, type)};
}

Make with_epilogue(const Make& make) {
  return [=](Fixture& fixture) {
    Instruction instruction = make(fixture);
    Epilogue& epilogue = instruction.epilogue;
    const Shape shape = instruction.output.shape();
    const View bias = fixture.weights({shape.back()});
    int value = epilogue.last();
    value = epilogue.add(
        {Fn::add, float32, {value, epilogue.add_operand(bias.with(bias.layout.broadcast_to(shape)))}});
    value = epilogue.add({Fn::add, float32, {value, epilogue.add_operand(fixture.input(shape))}});
    epilogue.add({Fn::at_least, float32, {value, epilogue.add_literal(-0.5F)}});
    return instruction;
  };
}

std::vector<Spec> primitive_specs() {
  return {
      {"map_odd", with_epilogue(copy({3, 1, 37}, {3, 5, 37}))},
      {"map_whole_vectors", with_epilogue(copy({6, 1}, {6, 64}))},
      {"map_scalar", copy({}, {})},
      {"map_rank_8", copy({2, 1, 3, 1, 2, 1, 3, 1}, {2, 2, 3, 2, 2, 2, 3, 2}, int64)},
      {"map_many_groups", copy({800003}, {800003})},
      {"map_empty", copy({0, 5}, {0, 5})},

      {"gemm_whole_tiles", with_epilogue(matmul({}, 48, 64, 192, true))},
      {"gemm_odd", with_epilogue(matmul({}, 49, 37, 83, true))},
      {"gemm_one_row_each", matmul({3}, 1, 20, 37, false)},
      {"gemm_one_row", matmul({}, 1, 260, 21, true)},
      {"gemm_batched", matmul({2, 3}, 13, 8, 20, false)},
      {"gemm_packed_at_run_time", matmul({}, 259, 12, 70, false)},
      {"gemm_one_column", matmul({2}, 17, 5, 1, false)},
      {"gemm_no_depth", matmul({}, 13, 0, 20, false)},
      {"gemm_int64", matmul({2}, 7, 12, 70, false, int64)},
      {"gemm_int16", matmul({2}, 7, 12, 70, false, int16)},
      {"gemm_split_depth", with_epilogue(matmul({}, 1, 40001, 3, true)), {2e-5, 200}},
      {"gemm_empty", matmul({}, 0, 4, 4, true)},

      {"conv_3x3", with_epilogue(conv(same3x3, {2, 1, 7, 9}, 1, 8, 32))},
      {"conv_three_channels", conv(halving, {1, 1, 15, 14}, 1, 3, 45)},
      {"conv_grouped", conv(lopsided, {1, 1, 9, 11}, 3, 4, 6, false)},
      {"conv_3d", conv(volume, {2, 5, 4, 3}, 1, 5, 7)},
      // Winograd's transforms magnify rounding errors, so these are held to the size of a typical sum.
      {"conv_winograd_small", with_epilogue(conv(same3x3, {2, 1, 7, 8}, 1, 64, 67)), of_long_sums},
      {"conv_winograd_large", conv({.size = {1, 3, 3}, .pad = {0, 2, 0}}, {1, 1, 17, 21}, 1, 50, 48),
       of_long_sums},
      {"conv_3d_blocks", conv(volume, {2, 5, 6, 4}, 2, 4, 35)},
      {"conv_empty", conv(same3x3, {0, 1, 4, 4}, 1, 4, 4)},

      {"depthwise_3x3", with_epilogue(depthwise(same3x3, {2, 1, 5, 9}, 32))},
      {"depthwise_strided", depthwise(halving, {1, 1, 9, 18}, 21)},
      {"depthwise_dilated", depthwise(lopsided, {1, 1, 9, 11}, 6)},
      {"depthwise_3d", depthwise(volume, {2, 5, 4, 3}, 1)},
      {"depthwise_empty", depthwise(same3x3, {0, 1, 4, 4}, 4)},

      {"pool_max", pool(Fn::max, halving, {2, 1, 9, 8}, 32)},
      {"pool_sum_3d", with_epilogue(pool(Fn::add, volume, {1, 5, 4, 3}, 5))},
      {"pool_max_int", pool(Fn::max, lopsided, {1, 1, 9, 11}, 3, int32)},
      {"pool_empty", pool(Fn::max, halving, {1, 1, 4, 4}, 0)},

      {"reduce_rows", with_epilogue(reduce(Fn::add, {3, 5, 301}, 2))},
      {"reduce_short_rows", reduce(Fn::mul, {7, 5}, 1)},
      {"reduce_columns", reduce(Fn::max, {2, 49, 37}, 1, float32, -9, -1)},
      {"reduce_long_row", reduce(Fn::add, {300007}, 0)},
      {"reduce_long_columns", reduce(Fn::min, {5003, 8}, 0, int64, 1e15, 2e15)},
      {"reduce_nothing", reduce(Fn::max, {3, 0}, 1)},

      {"softmax_odd", normalize(Normalize::softmax, {2, 3, 7}, 90, 110), {2e-5, 1e-6}},
      {"softmax_long", normalize(Normalize::softmax, {3, 1001}, -110, -100), {2e-5, 1e-6}},
      {"softmax_masked_to_nan", masked_softmax(false)},
      {"softmax_masked_to_zero", masked_softmax(true)},
      {"log_softmax", normalize(Normalize::log_softmax, {5, 128}, -60, 60)},
      {"softmax_empty", normalize(Normalize::softmax, {3, 0}, 0, 1)},
      {"layer_norm", with_epilogue(normalize(Normalize::standardize, {70, 384}, 20, 24))},
      {"layer_norm_very_long", normalize(Normalize::standardize, {1, 100003}, -1, 1)},
      {"rms_norm_very_long", with_epilogue(normalize(Normalize::root_mean_square, {2, 70001}, -1, 2))},
      {"softmax_very_long", normalize(Normalize::softmax, {1, 70001}, 90, 110), {2e-5, 1e-6}},
      {"log_softmax_very_long", normalize(Normalize::log_softmax, {1, 70001}, -9, 9)},
      {"rms_norm", normalize(Normalize::root_mean_square, {2, 3, 13}, -3, 5)},
  };
}

std::vector<Spec> variant_specs(Candidate::Work work) {
  const Spec gemm{"gemm", with_epilogue(matmul({2}, 70, 260, 84, true)), {2e-5, 4}};
  const Spec strided{"conv", conv(halving, {1, 1, 15, 14}, 1, 12, 68)};
  switch (work) {
    case Candidate::winograd: return {{"conv", conv(same3x3, {1, 1, 14, 15}, 1, 32, 36), of_long_sums}};
    case Candidate::depthwise: return {{"depthwise", depthwise(same3x3, {1, 1, 5, 17}, 20)}};
    case Candidate::int8_gemm: return byte_specs();
    case Candidate::library_gemm: return {gemm, {"one_matrix", matmul({}, 5, 7, 3, false)}};
    case Candidate::f16_gemm: return f16_specs();
    default: return {gemm, strided};
  }
}

std::vector<Spec> f16_specs() {
  return {{"gemm", with_epilogue(matmul({2}, 70, 72, 84, true)), one_rounding},
          {"gemm_odd", matmul({}, 3, 37, 83, true), one_rounding},
          {"conv", conv(halving, {1, 1, 15, 14}, 1, 12, 68), one_rounding},
          {"depthwise", depthwise(same3x3, {1, 1, 5, 17}, 20), one_rounding}};
}

std::vector<Spec> f16_math_specs() {
  constexpr Tolerance exact{0, 0};
  return {{"gemm", with_epilogue(on_whole_numbers(matmul({2}, 70, 136, 84, true))), one_rounding},
          {"gemm_odd", on_whole_numbers(matmul({}, 3, 37, 83, false)), exact},
          // Every result is above 65504.
          {"gemm_long", on_whole_numbers(matmul({}, 5, 4200, 7, true), 4, 6), exact},
          {"conv", on_whole_numbers(conv(halving, {1, 1, 15, 14}, 1, 12, 68)), exact},
          {"depthwise", on_whole_numbers(depthwise(same3x3, {1, 1, 5, 17}, 20)), exact}};
}

std::vector<Spec> matrix_specs() {
  return {{"gemm", with_epilogue(matmul({}, 123, 296, 124, true)), one_rounding},
          {"gemm_batched", matmul({2}, 63, 24, 60, false), one_rounding},
          {"gemm_long", on_whole_numbers(matmul({}, 16, 4200, 19, true), 4, 6), {0, 0}},
          {"conv", conv(halving, {1, 1, 21, 22}, 1, 24, 120), one_rounding}};
}

std::vector<Spec> oversized_specs() {
  return {
      {"map", with_epilogue(copy({3, 1, 2500}, {3, 2, 2500}))},
      {"gemm_weights", with_epilogue(matmul({}, 2, 16, 700, true))},
      {"gemm_inputs", matmul({2}, 130, 20, 150, false)},
      {"gather", with_epilogue(random_gather({1, 300, 24}, 200, float32, int64))},
      {"conv", with_epilogue(conv(halving, {1, 1, 41, 14}, 1, 8, 12))},
      {"conv_3d", conv(volume, {1, 19, 7, 6}, 1, 5, 7)},
      {"depthwise", depthwise(lopsided, {1, 1, 5, 400}, 4)},
      {"pool", pool(Fn::max, same3x3, {2, 1, 30, 9}, 16)},
      {"softmax", normalize(Normalize::softmax, {90, 64}, -1, 1)},
      {"reduce", reduce(Fn::add, {90, 64}, 1)},
  };
}

}  // namespace anygpu::detail::conform

#include <fmt/format.h>

#include <cmath>

#include "conform/cases.hpp"
#include "formats/gguf_blocks.hpp"

namespace anygpu::detail::conform {
namespace {

using enum DataType;

/// Every code of a form of up to 8 bits, and a spread of the others.
Array values_of(DataType form, Index count) {
  Array values;
  for (Index i = 0; i < count; ++i) {
    const auto code = static_cast<std::uint64_t>(bits_of(form) == 16 ? i * 2731 : i * 7);
    const Number value = get_number(reinterpret_cast<const std::byte*>(&code), form, 0);
    // A device may flush what is subnormal as a float32.
    values.push_back(std::abs(value.real()) < 0x1p-126 ? 0 : value);
  }
  return values;
}

View narrow_input(Fixture& fixture, const Shape& shape, DataType form, DataType type) {
  return fixture.in_form(fixture.input_of(shape, type, values_of(form, element_count(shape))), form);
}

View integers_in(Fixture& fixture, const Shape& shape, DataType form, int zero_point = 0) {
  const auto [low, high] = range_of(form);
  View view = fixture.in_form(fixture.input(shape, int16, low, high + 1), form);
  view.zero_point = zero_point;
  return view;
}

void add_copies(std::vector<Spec>& specs, DataType form, DataType type) {
  for (const auto& [name, shape] : {std::pair("odd", Shape{7, 37}), std::pair("whole", Shape{9, 32})}) {
    const auto copy = [=, shape = shape](Fixture& fixture) {
      const View source = narrow_input(fixture, shape, form, type);
      return copy_instruction(source, fixture.in_form(fixture.output(shape, type), writable_form(form)));
    };
    specs.push_back(
        {fmt::format("{}{}_{}", name_of(form), type == compute_type(form) ? "" : "_as_float", name),
         copy,
         {0, 0}});
  }
}

constexpr Window strided_window{.size = {1, 3, 3}, .stride = {1, 2, 2}, .pad = {0, 1, 1}};

/// The forms and zero points of a product's two sides.
struct ByteSides {
  DataType left;
  int left_zero_point;
  DataType right;
  int right_zero_point;
};

Spec byte_gemm(std::string name, Index rows, Index k, Index columns, const ByteSides& sides) {
  return {std::move(name), [=](Fixture& fixture) {
            const View left = integers_in(fixture, {rows, k}, sides.left, sides.left_zero_point);
            const View right =
                fixture.constant(integers_in(fixture, {k, columns}, sides.right, sides.right_zero_point));
            return plain(fixture, MatMul{}, {left, right}, {rows, columns});
          }};
}

Spec byte_conv(std::string name, Index groups, Index channels, const ByteSides& sides) {
  return {std::move(name), [=](Fixture& fixture) {
            const View image =
                integers_in(fixture, {groups, 1, 1, 9, 7, channels}, sides.left, sides.left_zero_point);
            const View filters = fixture.constant(
                integers_in(fixture, {groups, 1, 3, 3, channels, 21}, sides.right, sides.right_zero_point));
            return plain(fixture, Conv{strided_window}, {image, filters}, {groups, 1, 1, 5, 4, 21});
          }};
}

/// The largest sums, which pass the 24 bits that floats hold.
Instruction extreme_byte_gemm(Fixture& fixture) {
  constexpr Index k = 2003;
  const auto filled = [&](const Shape& shape, DataType form, Number value, int zero_point) {
    View view = fixture.in_form(fixture.input_of(shape, int16, Array(element_count(shape), value)), form);
    view.zero_point = zero_point;
    return view;
  };
  const View left = filled({3, k}, uint8, 255, 0);
  return plain(fixture, MatMul{}, {left, fixture.constant(filled({k, 5}, uint8, 0, 255))}, {3, 5});
}

/// How a blocked constant [outer, length, inner] is quantised.
struct Quantized {
  DataType codes;
  Index block_size;
  DataType scales = float32;
  std::optional<DataType> zero_points = {};
};

ConstantPtr random_constant(Fixture& fixture, const Shape& shape, DataType form, double low, double high) {
  Fixture dense(Arrangement::dense, fixture.next_seed(), form == float16);
  const View view = dense.constant(dense.in_form(dense.input(shape, compute_type(form), low, high), form));
  return dense.function.storages[view.storage].constant;
}

Blocks random_blocks(Fixture& fixture, const Shape& shape, const Quantized& how) {
  const Shape grid{shape[0], ceil_div(shape[1], how.block_size), shape[2]};
  const auto [low, high] = range_of(how.codes);
  const auto parameter = [&](DataType form, double from, double to) {
    return Blocks::Parameter{random_constant(fixture, grid, form, from, to), {grid[1] * grid[2], grid[2], 1}};
  };
  Blocks blocks{random_constant(fixture, shape, how.codes, low, high + 1), shape[1], shape[2], how.block_size,
                parameter(how.scales, -2 / (high - low), 2 / (high - low))};
  if (how.zero_points) blocks.zero_points = parameter(*how.zero_points, low, high + 1);
  return blocks;
}

/// The weights are stored as [N, K], or as [K, N] if `k_is_outer`.
Spec blocked_gemm(std::string name, Index rows, Index k, Index columns, const Quantized& how,
                  bool k_is_outer = false) {
  const auto make = [=](Fixture& fixture) {
    const View left = fixture.input({rows, k});
    const View right = k_is_outer ? fixture.blocked(random_blocks(fixture, {1, k, columns}, how),
                                                    Layout::row_major({k, columns}))
                                  : fixture.blocked(random_blocks(fixture, {columns, k, 1}, how),
                                                    Layout::row_major({columns, k}).moved(0, 1));
    return plain(fixture, MatMul{}, {left, right}, {rows, columns});
  };
  return {std::move(name), make, of_long_sums};
}

/// The filters are stored as [O, C, H, W]. A block size of 0 means one scale for each filter.
Spec blocked_conv(std::string name, Index channels, Quantized how) {
  constexpr Index outputs = 36;
  const Shape stored = how.block_size == 0 ? Shape{outputs, channels * 9, 1} : Shape{outputs, channels, 9};
  if (how.block_size == 0) how.block_size = stored[1];
  const auto make = [=](Fixture& fixture) {
    const View image = fixture.input({1, 1, 1, 13, 11, channels});
    const Layout filters = Layout::row_major({1, 1, outputs, channels, 3, 3}).permuted({0, 1, 4, 5, 3, 2});
    return plain(fixture, Conv{strided_window},
                 {image, fixture.blocked(random_blocks(fixture, stored, how), filters)},
                 {1, 1, 1, 7, 6, outputs});
  };
  return {std::move(name), make, of_long_sums};
}

/// Rows of random bytes, but for the float16 scales that start at these bytes of each block.
View gguf_weights(Fixture& fixture, Index type, Index block_elements, const Shape& halves, Index k,
                  Index columns) {
  const Index block_bytes = gguf::row_bytes(type, block_elements);
  std::vector<std::byte> bytes(columns * gguf::row_bytes(type, k));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(fixture.next_seed());
  // The high byte of a float16, but for its sign and two bits of its fraction.
  const std::byte exponent{static_cast<std::uint8_t>(block_elements == 32 ? 0x1c : 0x0c)};
  for (std::size_t block = 0; block < bytes.size(); block += block_bytes) {
    for (const Index half : halves)
      bytes[block + half + 1] = (bytes[block + half + 1] & std::byte{0x83}) | exponent;
  }
  const ConstantPtr stored =
      make_weight(uint8, {columns, gguf::row_bytes(type, k)}, SharedBytes(std::move(bytes)));
  const ConstantPtr matrix = gguf::matrix_of(type, stored);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it throws.
  return fixture.blocked(matrix->blocks.value(), Layout::row_major({columns, k}).moved(0, 1));
}

Spec narrow_gemm(DataType form, Index rows) {
  const auto make = [=](Fixture& fixture) {
    const auto operand = [&](const Shape& shape, DataType own) {
      return is_float(form) ? fixture.in_form(fixture.input(shape, int32, -6, 7).with_type(float32), own)
                            : integers_in(fixture, shape, own);
    };
    const View left = operand({rows, 36}, is_float(form) ? form : int16);
    return plain(fixture, MatMul{}, {left, fixture.constant(operand({36, 43}, form))}, {rows, 43});
  };
  return {fmt::format("gemm_{}_{}_rows", name_of(form), rows), make, {0, 0}};
}

Spec narrow_depthwise(DataType form, int zero_point) {
  return {fmt::format("depthwise_{}", name_of(form)), [=](Fixture& fixture) {
            const View image = integers_in(fixture, {1, 1, 9, 18, 20}, form, zero_point);
            const View filters =
                fixture.constant(fixture.in_form(fixture.input({1, 3, 3, 20}, int16, -255, 256), int16));
            return plain(fixture, Depthwise{strided_window}, {image, filters}, {1, 1, 5, 9, 20});
          }};
}

Instruction narrow_pool(Fixture& fixture) {
  const View image = integers_in(fixture, {2, 1, 9, 8, 21}, int8);
  const Instruction pool = plain(fixture, Pool{Fn::max, strided_window}, {image}, {2, 1, 5, 4, 21});
  fixture.in_form(pool.output, int8);
  return pool;
}

Instruction narrow_gather(Fixture& fixture) {
  const View table = fixture.constant(integers_in(fixture, {1, 256, 13}, int4));
  return plain(fixture, Gather{}, {table, integers_in(fixture, {19}, uint8).with_type(int32)}, {1, 19, 13});
}

Instruction narrow_scatter(Fixture& fixture) {
  const View indices = fixture.in_form(fixture.input({2, 9, 7}, int32, 0, 5), uint8);
  const std::vector inputs{integers_in(fixture, {2, 5, 7}, int8), indices,
                           integers_in(fixture, {2, 9, 7}, int8)};
  const Instruction scatter = plain(fixture, Scatter{}, inputs, {2, 5, 7});
  fixture.in_form(scatter.output, int8);
  return scatter;
}

Instruction narrow_sum(Fixture& fixture) {
  return plain(fixture, Reduce{Fn::add}, {integers_in(fixture, {5, 301}, uint8).with_type(float32)}, {5});
}

}  // namespace

std::vector<Spec> form_specs() {
  std::vector<Spec> specs;
  for (const DataType form : {int2, uint2, int4, uint4, int8, uint8, int16, uint16, float16, bfloat16,
                              float8_e4m3, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz, float4_e2m1})
    add_copies(specs, form, compute_type(form));
  add_copies(specs, int8, float32);
  specs.insert(specs.end(), {narrow_gemm(float16, 1),
                             narrow_gemm(float16, 35),
                             narrow_gemm(bfloat16, 9),
                             narrow_gemm(int4, 9),
                             narrow_depthwise(uint8, 37),
                             narrow_depthwise(int8, -128),
                             {"pool", narrow_pool},
                             {"gather", narrow_gather},
                             {"scatter", narrow_scatter},
                             {"sum", narrow_sum}});
  return specs;
}

std::vector<Spec> byte_specs() {
  return {byte_gemm("gemm", 21, 80, 37, {uint8, 37, int8, 0}),
          byte_gemm("gemm_odd", 7, 67, 70, {int8, -5, uint8, 121}),
          byte_gemm("gemm_one_row", 1, 600, 9, {uint8, 255, uint8, 3}),
          {"gemm_extreme", extreme_byte_gemm},
          byte_conv("conv", 1, 16, {int8, -128, int8, 0}),
          byte_conv("conv_odd", 2, 5, {uint8, 200, uint8, 77})};
}

std::vector<Spec> gguf_specs() {
  struct Type {
    const char* name;
    Index number, block_elements;
    Shape halves;
  };
  std::vector<Spec> specs;
  for (const Type& type : {Type{"q4_0", 2, 32, {0}},
                           {"q5_1", 7, 32, {0, 2}},
                           {"q4_k", 12, 256, {0, 2}},
                           {"q6_k", 14, 256, {208}}}) {
    const auto add = [&](std::string_view name, Index rows, const MatMul& how) {
      specs.push_back({fmt::format("{}_{}", type.name, name),
                       [=](Fixture& fixture) {
                         return few_rows_by(fixture, rows, how, [&] {
                           return gguf_weights(fixture, type.number, type.block_elements, type.halves, 512,
                                               64);
                         });
                       },
                       of_long_sums});
    };
    add("gated", 1, {.is_paired = true, .epsilon = 0.25F});
    add("rows", 3, {});
    add("gemm", 64, {});
  }
  return specs;
}

std::vector<Spec> narrow_matrix_specs() {
  // Such weights are rounded to float16 as they are decoded.
  Spec blocked = blocked_gemm("gemm_4_bits", 61, 96, 59, {uint4, 32, float32, uint4});
  blocked.tolerance = {0x1p-11, 8};
  return {byte_gemm("gemm_bytes", 123, 592, 125, {uint8, 37, int8, 0}),
          byte_gemm("gemm_bytes_zero_points", 62, 48, 61, {int8, -5, uint8, 121}),
          byte_conv("conv_bytes", 1, 16, {uint8, 200, uint8, 77}), blocked};
}

std::vector<Spec> blocked_specs() {
  return {blocked_gemm("gemm_4_bits", 37, 96, 43, {uint4, 32, float32, uint4}),
          blocked_gemm("gemm_4_bits_odd", 3, 45, 7, {int4, 16, float16}, true),
          blocked_gemm("gemm_2_bits_one_row", 1, 592, 70, {uint2, 64, float16, float32}),
          blocked_gemm("gemm_8_bits_by_column", 9, 301, 21, {int8, 301, float32, int8}, true),
          blocked_gemm("matvec_4_bits", 1, 320, 70, {uint4, 32, float32, uint4}),
          blocked_gemm("matvec_8_bits_rows", 5, 192, 37, {int8, 64, float16}, true),
          blocked_conv("conv_4_bits", 20, {int4, 8, float32, int4}),
          blocked_conv("conv_8_bits_by_filter", 6, {uint8, 0, float32, uint8})};
}

}  // namespace anygpu::detail::conform

#include <algorithm>
#include <cmath>

#include "conform/cases.hpp"

namespace anygpu::detail::conform {
namespace {

using enum DataType;

Instruction giving_positions(Fixture& fixture, const Primitive& primitive, const std::vector<View>& inputs,
                             const Shape& shape) {
  return {primitive, inputs, Epilogue::of_result(int32), fixture.output(shape, int32)};
}

Make random_blend(const Blend& blend, const Shape& table, Index picks, Index taps, DataType type = float32) {
  return [=](Fixture& fixture) {
    const auto reach = static_cast<double>(blend.taps_across > 0 ? table[1] / 2 : table[1]);
    const std::vector inputs{fixture.input(table, type, -3, 3),
                             fixture.input({picks, taps}, int32, -1, reach),
                             fixture.input({picks, taps}, type, -2, 2)};
    return plain(fixture, blend, inputs, {table[0], picks, table[2]});
  };
}

/// With `by_rows`, all the columns have the same indices.
Make random_scatter(std::optional<Fn> combine, const Shape& shape, Index count, DataType type,
                    bool by_rows = false) {
  return [=](Fixture& fixture) {
    const Shape picked{shape[0], count, shape[2]};
    const View indices =
        fixture.input({shape[0], count, by_rows ? 1 : shape[2]}, int32, -1, static_cast<double>(shape[1]));
    return plain(fixture, Scatter{combine},
                 {fixture.input(shape, type, -9, 9), indices.with(indices.layout.broadcast_to(picked)),
                  fixture.input(picked, type, -9, 9)},
                 shape);
  };
}

Instruction scatter_without_repeats(Fixture& fixture) {
  const View indices = fixture.input_of({1, 4, 1}, int32, {5, -1, 0, 2});
  return plain(fixture, Scatter{.has_no_repeats = true},
               {fixture.input({2, 6, 7}), indices.with(indices.layout.broadcast_to({2, 4, 7})),
                fixture.input({2, 4, 7})},
               {2, 6, 7});
}

Make random_scan(Fn combine, const Shape& shape, DataType type, double low = 0, double high = 1000) {
  return [=](Fixture& fixture) {
    return plain(fixture, Scan{combine}, {fixture.input(shape, type, low, high)}, shape);
  };
}

Instruction long_iota(Fixture& fixture) { return giving_positions(fixture, Iota{}, {}, {5003}); }

Instruction find_in_clusters(Fixture& fixture) {
  Array flags(3203);
  for (std::size_t i = 0; i < flags.size(); ++i) flags[i] = i / 100 % 3 == 1 && fixture.next_seed() % 2 == 0;
  return giving_positions(fixture, Find{}, {fixture.input_of({std::ssize(flags)}, int32, flags)},
                          {std::ranges::count(flags, 1)});
}

/// The keys have ties, and those that are floats both zeros and NaNs.
Make random_sort(const Shape& shape, Index count, bool descending, DataType type) {
  return [=](Fixture& fixture) {
    Array keys(element_count(shape));
    for (Number& key : keys) {
      key = static_cast<double>(fixture.next_seed() % 200) - 100;
      if (is_float(type) && key > 97) key = key == 98 ? -0.0 : NAN;
    }
    return giving_positions(fixture, Sort{descending}, {fixture.input_of(shape, type, keys)},
                            {shape[0], count});
  };
}

/// Whole coordinates make the areas exact, and some overlaps just equal to the threshold.
Make crowded_boxes(Index length, Index most, const Array& limits) {
  return [=](Fixture& fixture) {
    const Index rows = std::ssize(limits);
    Array sides;
    for (Index i = 0; i < rows * length; ++i) {
      const auto below = [&](std::uint32_t end) { return static_cast<double>(fixture.next_seed() % end); };
      const double y = below(20);
      const double x = below(20);
      sides.insert(sides.end(), {y, x, y + below(9), x + 2 + below(7)});
    }
    const std::vector inputs{fixture.input_of({rows, length, 4}, float32, sides),
                             fixture.input_of({rows}, int32, limits)};
    return giving_positions(fixture, Suppress{0.25F}, inputs, {rows, 1 + most});
  };
}

}  // namespace

Make random_gather(const Shape& table, Index picks, DataType type, DataType index_type) {
  return [=](Fixture& fixture) {
    const auto choices = static_cast<double>(table[1]);
    const View data = fixture.input(table, type, -1e12, 1e12);
    return plain(fixture, Gather{}, {data, fixture.input({picks}, index_type, -choices, choices)},
                 {table[0], picks, table[2]});
  };
}

std::vector<Spec> index_specs() {
  return {
      {"gather_rows", with_epilogue(random_gather({1, 11, 48}, 9, float32, int64))},
      {"gather_elements", random_gather({5, 7, 1}, 4, int64, int32)},
      {"gather_empty", random_gather({2, 3, 4}, 0, float32, int64)},

      {"blend_rows", with_epilogue(random_blend({}, {2, 11, 83}, 9, 5)), of_long_sums},
      {"blend_elements", with_epilogue(random_blend({}, {7, 11, 1}, 21, 3)), of_long_sums},
      {"blend_grid", random_blend({Fn::max, 3}, {2, 12, 6}, 9, 5), of_long_sums},
      {"blend_integers", random_blend({Fn::add, 2}, {1, 12, 5}, 4, 4, int32)},

      {"scatter_replace", random_scatter({}, {2, 5, 7}, 9, float32)},
      {"scatter_rows", random_scatter({}, {2, 90, 7}, 150, float32, true)},
      {"scatter_sorted", random_scatter(Fn::add, {2, 90, 3}, 150, int32)},
      {"scatter_many", random_scatter(Fn::add, {1, 3, 1}, 70001, int32)},
      {"scatter_without_repeats", scatter_without_repeats},
      {"scatter_nothing", random_scatter({}, {2, 5, 7}, 0, float32)},

      {"iota", long_iota},
      {"scan", with_epilogue(random_scan(Fn::add, {2, 33, 21}, float32))},
      {"scan_long", with_epilogue(random_scan(Fn::add, {2, 2101, 1}, float32))},
      {"scan_products", random_scan(Fn::mul, {1, 600, 3}, float32, 0.9, 1.1)},
      {"find", find_in_clusters},
      {"sort_all", random_sort({2, 301}, 301, false, float32)},
      {"sort_top", random_sort({2, 1003}, 21, true, float32)},
      {"sort_int64", random_sort({3, 21}, 5, true, int64)},
      {"sort_one", random_sort({3, 1}, 1, false, int32)},
      {"suppress", crowded_boxes(601, 400, {601, 300, 0})},
      {"suppress_few", crowded_boxes(37, 3, {37})},
  };
}

}  // namespace anygpu::detail::conform

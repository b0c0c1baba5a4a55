#pragma once

#include "../support.hpp"

namespace anygpu::test {

inline constexpr std::int64_t width = 64;
inline constexpr std::size_t row_bytes = width * sizeof(float);

/// y = x @ W twice, where W moves each element one place to the right and doubles it.
inline Graph two_shifts() {
  std::vector<float> shift(width * width);
  for (std::int64_t i = 0; i < width; ++i) shift[i * width + (i + 1) % width] = 2;
  Graph graph;
  const auto weights = graph.add_constant(Tensor({width, width}, shift));
  const auto x = graph.add_input("x", DataType::float32, {Dimension("rows"), width});
  graph.add_output("y", graph.add(op::MatMul{}, {graph.add(op::MatMul{}, {x, weights}), weights}));
  return graph;
}

inline std::vector<float> counting_from(float first) {
  std::vector<float> values(width);
  for (float& value : values) value = first++;
  return values;
}

inline std::vector<float> shifted_twice(const std::vector<float>& x) {
  std::vector<float> y(width);
  for (std::int64_t i = 0; i < width; ++i) y[(i + 2) % width] = 4 * x[i];
  return y;
}

/// y = counting_from(100)[x]
inline Graph look_up() {
  Graph graph;
  const auto table = graph.add_constant(Tensor({width}, counting_from(100)));
  graph.add_output("y", graph.add(op::Gather{}, {table, graph.add_input("x", DataType::int32, {1})}, "pick"));
  return graph;
}

}  // namespace anygpu::test

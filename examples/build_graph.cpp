// Asks each device what it supports, then builds a dense layer and runs it there.
#include <anygpu/anygpu.hpp>
#include <iostream>

using namespace anygpu;

int main() try {
  Graph graph;
  const auto x = graph.add_input("x", DataType::float32, {Dimension("batch"), 2});
  const auto weights = graph.add_constant({{2, 2}, std::vector{1.F, -2.F, 3.F, -4.F}});
  graph.add_output("y", graph.add(op::Unary{op::Unary::relu}, {graph.add(op::MatMul{}, {x, weights})}));

  for (const DeviceInfo& info : Device::list().devices) {
    const Device device(info.id);
    const TensorType doubles{DataType::float64, {2, 2}};
    const Support support = query_support(device, op::MatMul{}, {doubles, doubles});
    std::cout << info.id
              << ": float64 products: " << (support.status == Support::supported ? "yes" : support.reason)
              << '\n';

    Session session(graph, {.device = info.id});
    const std::vector<float> y =
        session.run({{"x", Tensor({1, 2}, std::vector{1.F, 2.F})}})[0].values<float>();
    std::cout << info.id << ": y = " << y[0] << ", " << y[1] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

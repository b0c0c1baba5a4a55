#include <cmath>

#include "support.hpp"

namespace anygpu {
namespace {

using enum DataType;
using test::throws;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Floats = std::vector<float>;

class Api : public test::PerDevice {
 protected:
  /// y = 2x + 1
  static Graph affine() {
    Graph graph;
    const auto x = graph.add_input("x", float32, {Dimension("n")});
    const auto twice = graph.add(op::Binary{op::Binary::add}, {x, x}, "twice");
    graph.add_output("y",
                     graph.add(op::Binary{op::Binary::add}, {twice, graph.add_constant({{}, Floats{1}})}));
    return graph;
  }

  void expect_launch(const Op& op, const std::vector<Tensor>& inputs, const Shape& shape,
                     const Floats& values) const {
    const Tensor result = launch(device, op, inputs);
    EXPECT_EQ(result.shape(), shape);
    EXPECT_EQ(result.device().info().id, device.info().id);
    EXPECT_THAT(result.values<float>(), Pointwise(FloatNear(1e-5F), values));
  }
};
ANYGPU_ON_EACH_DEVICE(Api);

TEST_P(Api, EachDescriptorMeansWhatItSays) {
  const Tensor matrix({2, 2}, Floats{1, 2, 3, 4});
  const Tensor image({1, 1, 2, 2}, Floats{1, 2, 3, 4});
  expect_launch(op::Unary{op::Unary::neg}, {matrix}, {2, 2}, {-1, -2, -3, -4});
  expect_launch(op::Binary{op::Binary::sub}, {matrix, {{2}, Floats{1, 2}}}, {2, 2}, {0, 0, 2, 2});
  expect_launch(op::Cast{float32}, {{{2}, std::vector<std::int8_t>{-3, 7}}}, {2}, {-3, 7});
  expect_launch(op::MatMul{}, {matrix, matrix}, {2, 2}, {7, 10, 15, 22});
  expect_launch(op::Conv{.pads = {0, 1, 0, 0}}, {image, image, {{1}, Floats{100}}}, {1, 1, 1, 2}, {114, 130});
  expect_launch(op::Pool{op::Pool::average, {1, 2}}, {image}, {1, 1, 2, 1}, {1.5, 3.5});
  expect_launch(op::Reduce{op::Reduce::product, {0}, false}, {matrix}, {2}, {3, 8});
  expect_launch(op::Softmax{}, {{{2}, Floats{0, std::log(3.0F)}}}, {2}, {0.25, 0.75});
  expect_launch(op::LayerNorm{.epsilon = 0}, {matrix, {{2}, Floats{1, 2}}}, {2, 2}, {-1, 2, -1, 2});
  expect_launch(op::Gather{1}, {matrix, {{1}, std::vector<std::int64_t>{-1}}}, {2, 1}, {2, 4});
  expect_launch(op::Concat{1}, {matrix, matrix}, {2, 4}, {1, 2, 1, 2, 3, 4, 3, 4});
  expect_launch(op::Reshape{{-1}}, {matrix}, {4}, {1, 2, 3, 4});
  expect_launch(op::Transpose{}, {matrix}, {2, 2}, {1, 3, 2, 4});
}

TEST_P(Api, OutputsFeedTheNextRunAndEarlierOnesKeepTheirValues) {
  Session session(affine(), options());
  std::vector<Tensor> history{{{2}, Floats{0, 1}}};
  for (int run = 0; run < 4; ++run) history.push_back(session.run({{"x", history.back()}})[0]);
  EXPECT_EQ(history.back().device().info().id, device.info().id);
  EXPECT_THAT(history[1].values<float>(), ElementsAre(1, 3));
  EXPECT_THAT(history[2].values<float>(), ElementsAre(3, 7));
  EXPECT_THAT(history[4].values<float>(), ElementsAre(15, 31));
}

TEST_P(Api, MoreShapesThanItKeepsProgramsFor) {
  Session session(affine(), options());
  for (const int round : {0, 1}) {
    for (int size = 0; size < 140; ++size) {
      const auto value = static_cast<float>(size + round);
      EXPECT_EQ(session.run({{"x", {{size}, Floats(size, value)}}})[0].values<float>(),
                Floats(size, 2 * value + 1));
    }
  }
}

TEST_P(Api, AnIndexOutOfRangeFailsThatRunOnly) {
  Graph graph;
  const auto table = graph.add_constant({{3}, Floats{10, 20, 30}});
  graph.add_output("y", graph.add(op::Gather{}, {table, graph.add_input("i", int64, {1})}, "lookup"));
  Session session(graph, options());
  const auto look_up = [&](std::int64_t index) {
    return session.run({{"i", {{1}, std::vector{index}}}})[0].values<float>();
  };
  EXPECT_THAT([&] { look_up(3); },
              throws<InputError>("node 'lookup' (Gather): index 3 is out of range for an axis of size 3"));
  EXPECT_THAT([&] { look_up(std::int64_t{1} << 32); }, throws<InputError>("beyond 32 bits"));
  EXPECT_THAT(look_up(-1), ElementsAre(30));
}

TEST_P(Api, TheSupportQueryAgreesWithLaunch) {
  EXPECT_EQ(query_support(device, op::MatMul{}, {{float32, {2, 3}}, {float32, {3, 4}}}).status,
            Support::supported);

  const Support invalid = query_support(device, op::MatMul{}, {{float32, {2, 3}}, {float32, {2, 3}}});
  EXPECT_EQ(invalid.status, Support::invalid);
  EXPECT_THAT(invalid.reason, HasSubstr("[2, 3] and [2, 3]"));

  EXPECT_THAT([&] { launch(device, op::MatMul{}, {{{2, 3}, Floats(6)}, {{2, 3}, Floats(6)}}); },
              throws<ModelError>(invalid.reason));

  const Support huge = query_support(device, op::Unary{}, {{float32, {1 << 20, 1 << 19}}});
  EXPECT_EQ(huge.status, Support::unsupported);
  EXPECT_THAT(huge.reason, HasSubstr("supports at most 64 GiB"));
}

TEST_P(Api, TensorsSurviveATripToTheDevice) {
  const std::vector<std::int16_t> values{-32768, 0, 32767};
  const Tensor there = Tensor({3}, values).to(device);
  EXPECT_EQ(there.values<std::int16_t>(), values);
  EXPECT_THAT([&] { there.values<float>(); },
              throws<InputError>("holds int16 values, which cannot be read as float32"));
}

TEST_P(Api, NarrowIntegersKeepToTheirRange) {
  using Bytes = std::vector<std::int8_t>;
  const auto as_floats = [&](const Op& op, const std::vector<Tensor>& inputs) {
    return launch(device, op::Cast{float32}, {launch(device, op, inputs)}).values<float>();
  };
  const Tensor pair({2}, Bytes{100, 100});
  EXPECT_THAT(as_floats(op::Reduce{}, {pair}), ElementsAre(-56));
  EXPECT_THAT(as_floats(op::MatMul{}, {pair, pair}), ElementsAre(20000 % 256));
  EXPECT_THAT(as_floats(op::Reduce{op::Reduce::max}, {{{0}, Bytes{}}}), ElementsAre(-128));
}

TEST(Descriptors, CompareByValue) {
  EXPECT_EQ((op::Conv{.strides = {2, 2}}), (op::Conv{.strides = {2, 2}}));
  EXPECT_NE((op::Conv{.strides = {2, 2}}), op::Conv{});
}

TEST(Graphs, CopiesAreIndependent) {
  Graph first;
  const auto x = first.add_input("x", float32, {1});
  Graph second = first;
  second.add_output("y", x);
  EXPECT_EQ(first.outputs().size(), 0U);
  EXPECT_EQ(second.outputs().size(), 1U);
}

TEST(Misuse, ThrowsWithTheCause) {
  EXPECT_THAT([] { Tensor({3}, Floats{1}); },
              throws<InputError>("expected 12 bytes for float32 [3], found 4"));
  EXPECT_THAT([] { Device("cuda"); }, throws<InputError>("unknown device 'cuda'"));
  EXPECT_THAT([] { Graph().add(op::Softmax{}, {Graph::Value{7}}); },
              throws<ModelError>("value 7 does not belong to this graph"));
  EXPECT_THAT([] { Graph().add(op::MatMul{}, {}); }, throws<ModelError>("at least 2 inputs"));
  EXPECT_THAT([] { Session(Graph(), {.precision = "f8"}); }, throws<InputError>("unknown precision 'f8'"));
}

}  // namespace
}  // namespace anygpu

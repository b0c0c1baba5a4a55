#include <random>
#include <set>

#include "support.hpp"

namespace anygpu::dnn {
namespace {

using test::throws;
using testing::ElementsAre;
using Floats = std::vector<float>;

class Partitions : public test::PerDevice {};
ANYGPU_ON_EACH_DEVICE(Partitions);

LogicalTensor matrix(std::int64_t id, Shape strides = {}) {
  return {id, DataType::float32, Shape{2, 3}, std::move(strides)};
}

Shape ids_of(const std::vector<LogicalTensor>& ports) {
  Shape ids;
  for (const LogicalTensor& port : ports)
    ids.push_back(port.id);  // NOLINT(performance-inefficient-vector-operation)
  return ids;
}

TEST_P(Partitions, AWildcardPartsTheGraphAndEndKeepsATensor) {
  std::vector<Partition> parts = partition({{4, "Add", {{2}, {3}}, {{5}}},
                                            {1, "ReLU", {matrix(0)}, {{1}}},
                                            {2, "Square", {{1}}, {{2}}},
                                            {3, "Wildcard", {{2}}, {matrix(3)}},
                                            {9, "End", {{1}}}},
                                           device);
  ASSERT_EQ(parts.size(), 3U);
  EXPECT_THAT(parts[0].op_ids(), ElementsAre(1, 2));
  EXPECT_THAT(parts[0].outputs(), ElementsAre(matrix(1), matrix(2)));
  EXPECT_EQ(parts[1].support().status, Support::unsupported);
  EXPECT_THAT([&] { parts[1].run({}); }, throws<UnsupportedError>("(Wildcard)"));
  EXPECT_THAT(ids_of(parts[2].inputs()), ElementsAre(2, 3));

  const Tensor x({2, 3}, Floats{-1, 0, 1, 2, 3, 4});
  const Tensor y = parts[2].run({parts[0].run({x.to(device)})[1], x})[0];
  EXPECT_EQ(y.device().info().id, device.info().id);
  EXPECT_THAT(y.values<float>(), ElementsAre(-1, 0, 2, 6, 12, 20));
}

TEST_P(Partitions, PortsWithStridesAreTheirMemory) {
  const auto reordered = [&](const Shape& from, const Shape& to, const Floats& memory) {
    const Tensor x(from.empty() ? Shape{2, 3} : Shape{std::ssize(memory)}, memory);
    return partition({{0, "Reorder", {matrix(0, from)}, {matrix(1, to)}}}, device)[0]
        .run({x})[0]
        .values<float>();
  };
  EXPECT_THAT(reordered({}, {1, 2}, {1, 2, 3, 4, 5, 6}), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(reordered({1, 3}, {7, 2}, {1, 4, 9, 2, 5, 9, 3, 6}),
              ElementsAre(1, 0, 2, 0, 3, 0, 0, 4, 0, 5, 0, 6));
  EXPECT_THAT(reordered({0, 1}, {}, {1, 2, 3}), ElementsAre(1, 2, 3, 1, 2, 3));
  EXPECT_THAT([&] { reordered({4, 1}, {}, {1, 2, 3}); }, throws<InputError>("expected 7 elements"));
}

TEST(Partitioning, AnUnknownKindIsLeftToTheFrameworkWithItsReason) {
  const std::vector<Partition> parts = partition({{7, "Dropout", {matrix(0)}, {matrix(1)}}}, Device("host"));
  EXPECT_EQ(parts.at(0).support().status, Support::unsupported);
  EXPECT_THAT(parts.at(0).support().reason, testing::HasSubstr("node '7' (Dropout): this op is unsupported"));
  EXPECT_THAT([] { partition({{7, "Elu", {matrix(0)}, {matrix(1)}}}, Device("host")); },
              throws<ModelError>("(Elu): the required attribute 'alpha' is missing"));
}

TEST(Partitioning, RandomGraphsGiveAnOrderThatRunsAndNothingThatCouldMerge) {
  std::mt19937 random(5);
  for (int round = 0; round < 100; ++round) {
    std::vector<Op> ops;
    for (std::int64_t id = 2; id < 14; ++id) {
      const auto earlier = [&] { return matrix(static_cast<std::int64_t>(random() % id)); };
      ops.push_back({id, random() % 4 == 0 ? "Wildcard" : "Add", {earlier(), earlier()}, {matrix(id)}});
    }
    std::ranges::shuffle(ops, random);

    // For each tensor, the latest supported partition that it depends on, and whether it has left it since.
    std::map<std::int64_t, std::pair<int, bool>> origins{{0, {0, false}}, {1, {0, false}}};
    int supported = 0;
    std::size_t count = 0;
    for (const Partition& part : partition(ops, Device("host"))) {
      std::pair latest(0, false);
      for (const LogicalTensor& input : part.inputs()) latest = std::max(latest, origins.at(input.id));
      const bool runs = part.support().status == Support::supported;
      EXPECT_TRUE(!runs || supported == 0 || latest == std::pair(supported, true));
      supported += runs ? 1 : 0;
      for (const LogicalTensor& output : part.outputs())
        origins[output.id] = runs ? std::pair(supported, false) : std::pair(latest.first, true);
      count += part.op_ids().size();
    }
    EXPECT_EQ(count, ops.size());
  }
}

}  // namespace
}  // namespace anygpu::dnn

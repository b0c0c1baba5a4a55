#include "support.hpp"

namespace anygpu::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;

class Profiling : public PerDevice {};
ANYGPU_ON_EACH_DEVICE(Profiling);

Graph product() {
  Graph graph;
  const auto a = graph.add_input("a", DataType::float32, {8, 32});
  const auto b = graph.add_input("b", DataType::float32, {32, 16});
  graph.add_output("c", graph.add(op::MatMul{}, {a, b}, "product"));
  return graph;
}

NamedData product_inputs() {
  return {{"a", Tensor({8, 32}, std::vector<float>(256))}, {"b", Tensor({32, 16}, std::vector<float>(512))}};
}

TEST_P(Profiling, CountsTheWorkOfABuiltGraphAndSurvivesSaving) {
  const Profile profile = Profile::measure(product(), product_inputs(), {.session = options(), .runs = 3});
  std::int64_t flops = 0;
  for (const Profile::Launch& launch : profile.launches) flops += launch.flops;
  EXPECT_EQ(flops, 2 * 8 * 32 * 16);
  EXPECT_THAT(profile.launches, Each(Field(&Profile::Launch::nodes, ElementsAre("product"))));
  EXPECT_EQ(profile.devices.at(0).has_timestamps, GetParam() != "host");
  EXPECT_EQ(Profile::parse(profile.json()).json(), profile.json());
}

TEST(ProfileErrors, NameWhatIsWrong) {
  EXPECT_THAT([] { Profile::measure(product(), product_inputs(), {.runs = 0}); },
              throws<InputError>("from 1 to 10000 runs, not 0"));
  EXPECT_THAT([] { Profile::measure(product(), {}, {.session = {.device = "host"}}); },
              throws<InputError>("'a'"));
  EXPECT_THAT([] { Profile().html(); }, throws<InputError>("it lists no device"));
}

}  // namespace
}  // namespace anygpu::test

#include <cmath>
#include <map>

#include "base/span.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

class ActivityCounter : public SpanListener {
 public:
  void open_span(std::string_view) override {}
  void close_span(Activity activity) override { ++counts[activity]; }
  void note_allocated(std::uint64_t, const std::string& device, std::size_t size) override {
    (device == "host" ? host_bytes : driver_bytes) += size;
  }
  void note_freed(std::uint64_t, const std::string&, std::size_t) override {}

  std::map<Activity, int> counts;
  std::size_t host_bytes = 0;
  std::size_t driver_bytes = 0;
};

class KeptCache : public test::PerDevice {
 protected:
  static constexpr std::int64_t width = 16;

  /// Each token attends to all so far, as its own keys and values.
  static Graph self_attention() {
    Graph graph;
    const auto x = graph.add_input("inputs_embeds", DataType::float32, {1, Dimension("tokens"), width});
    const auto past = graph.add_input("past.0", DataType::float32, {1, Dimension("past"), width});
    const auto present = graph.add(op::Concat{1}, {past, x});
    const auto scores = graph.add(op::MatMul{}, {x, graph.add(op::Transpose{{0, 2, 1}}, {present})});
    graph.add_output("y", graph.add(op::MatMul{}, {graph.add(op::Softmax{}, {scores}), present}));
    graph.add_output("present.0", present);
    return graph;
  }

  float step(State& state, float value) {
    const Tensor token({1, 1, width}, std::vector(width, value));
    return session.run({{"inputs_embeds", token}}, state).at(0).values<float>()[0];
  }

  Session session{self_attention(), options()};
};
ANYGPU_ON_EACH_DEVICE(KeptCache);

TEST_P(KeptCache, HoldsItsTokensUntilItIsTruncated) {
  State state = session.new_state({.capacity = 3});
  step(state, 3);
  step(state, 6);
  // A query of zeros weighs all tokens alike.
  EXPECT_NEAR(step(state, 0), 3, 1e-5);
  EXPECT_THAT([&] { step(state, 0); }, test::throws<InputError>("the cache is full"));
  EXPECT_EQ(state.length(), 3);
  state.truncate(1);
  EXPECT_NEAR(step(state, 0), 1.5, 1e-5);
  EXPECT_EQ(state.outputs().size(), 1);
}

TEST_P(KeptCache, AWarmTokenPlansAndAllocatesOnlyAsTheLengthDoubles) {
  State state = session.new_state();
  for (int i = 0; i < 8; ++i) step(state, 1);
  std::vector<std::int64_t> cold_lengths;
  while (state.length() < 1000) {
    ActivityCounter counter;
    const ListenerScope scope(&counter);
    const std::int64_t length = state.length();
    ASSERT_NEAR(step(state, 0) * static_cast<float>(length + 1), 8, 1e-3);
    const bool is_cold =
        counter.counts.contains(Activity::plan) || counter.counts.contains(Activity::compile);
    // The token, the length and the result pass through small arrays on the host.
    if (is_cold || counter.driver_bytes > 0 || counter.host_bytes > 2048) cold_lengths.push_back(length);
  }
  EXPECT_THAT(cold_lengths, testing::ElementsAre(256, 512));
}

}  // namespace
}  // namespace anygpu::detail

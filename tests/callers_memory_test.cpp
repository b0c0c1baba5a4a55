#include <algorithm>

#include "base/shape.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

using test::throws;

class CallersMemory : public test::PerDevice {
 protected:
  static constexpr std::int64_t count = 1000;

  /// Whole pages, with room to spare after `count` floats.
  struct alignas(4096) Pages {
    std::array<float, 2048> floats{};

    std::span<std::byte> all() { return std::as_writable_bytes(std::span(floats)); }
    std::span<std::byte> exactly(std::size_t first) {
      return std::as_writable_bytes(std::span(floats).subspan(first, count));
    }
  };

  static Graph negation() {
    Graph graph;
    const auto x = graph.add_input("x", DataType::float32, {count});
    const auto y = graph.add(op::Unary{op::Unary::neg}, {x});
    graph.add_output("y", y);
    graph.add_output("again", y);
    graph.add_output("same", x);
    graph.add_output("sum", graph.add(op::Reduce{}, {y}));
    return graph;
  }

  static Tensor wrapped(std::span<std::byte> memory, const Shape& shape = {count}) {
    return Tensor::wrap(DataType::float32, shape, memory);
  }

  Session session{negation(), options()};
  std::vector<Pages> pages{4};
};

TEST_P(CallersMemory, WholePagesAreUsedInPlace) {
  const Tensor x = Tensor::borrow(DataType::float32, {count}, pages[0].all());
  const Tensor y = wrapped(pages[1].all());
  for (const float value : {1.F, 2.F, 3.F}) {
    pages[0].floats.fill(value);
    EXPECT_EQ(session.run_into({{"x", x}}, {{"y", y}})[3].values<float>(), std::vector{-value * count});
    EXPECT_EQ(std::count(pages[1].floats.begin(), pages[1].floats.begin() + count, -value), count);
  }
  EXPECT_LT(session.memory().working_bytes, count * sizeof(float)) << "a buffer stands in for the caller's";
}

TEST_P(CallersMemory, AnyOtherIsFilledToItsEndAndNoFurther) {
  pages[0].floats.fill(5);
  const NamedTensors outputs{{"y", wrapped(pages[1].exactly(3))},
                             {"again", wrapped(pages[2].exactly(0))},
                             {"same", wrapped(pages[3].exactly(2048 - count))}};
  const std::vector<Tensor> results = session.run_into({{"x", wrapped(pages[0].exactly(1))}}, outputs);
  EXPECT_EQ(results[0].data(), pages[1].exactly(3).data());
  for (const auto& [page, value] : {std::pair(1, -5.F), {2, -5.F}, {3, 5.F}}) {
    EXPECT_EQ(results[page - 1].values<float>(), std::vector(count, value));
    EXPECT_EQ(std::ranges::count(pages[page].floats, 0), 2048 - count);
  }
}

TEST_P(CallersMemory, OtherResultsDoNotReferToIt) {
  pages[0].floats.fill(5);
  const std::vector<Tensor> results =
      session.run_into({{"x", wrapped(pages[0].all())}}, {{"y", wrapped(pages[1].all())}});
  pages[0] = pages[1] = {};
  EXPECT_EQ(results[1].values<float>(), std::vector(count, -5.F));
  EXPECT_EQ(results[2].values<float>(), std::vector(count, 5.F));
}

TEST_P(CallersMemory, AnOutputThatDoesNotFitIsRefused) {
  const auto run = [&](const NamedTensors& outputs) {
    return [&, outputs] { session.run_into({{"x", wrapped(pages[0].exactly(0))}}, outputs); };
  };
  const Tensor y = wrapped(pages[1].all());
  EXPECT_THAT(run({{"z", y}}), throws<InputError>("no output named 'z'"));
  EXPECT_THAT(run({{"sum", y}}),
              throws<InputError>("gives float32 [1], but the tensor for it is float32 [1000]"));
  EXPECT_THAT(run({{"y", Tensor({count}, std::vector<float>(count))}}), throws<InputError>("immutable"));
  EXPECT_THAT(run({{"y", Tensor::borrow(DataType::float32, {count}, pages[1].all())}}),
              throws<InputError>("immutable"));
  EXPECT_THAT(run({{"y", wrapped(pages[0].exactly(count - 1))}}),
              throws<InputError>("overlaps the input 'x'"));
  EXPECT_THAT(run({{"y", y}, {"same", y}}), throws<InputError>("overlaps the output 'same'"));
  EXPECT_NO_THROW(run({{"y", wrapped(pages[0].exactly(count))}})());
  EXPECT_THAT([&] { wrapped(pages[1].all().subspan(1)); }, throws<InputError>("multiple of 4 bytes"));
  EXPECT_THAT([&] { wrapped(pages[1].exactly(0), {count - 1}); }, throws<InputError>("expected 3996 bytes"));
}

TEST_P(CallersMemory, TensorsAreRefusedExactlyIfTheyOverlap) {
  constexpr Index half = count / 2;
  std::vector<float> memory(8 * half);
  const auto at = [&](Index place) {
    return wrapped(std::as_writable_bytes(std::span(memory).subspan(place * half, count)));
  };
  for (Index places = 0; places < 125; ++places) {
    const std::array<Index, 3> starts{places % 5, places / 5 % 5, places / 25};
    const auto [x, y, again] = starts;
    const auto run = [&] {
      session.run_into({{"x", at(starts[0])}}, {{"y", at(starts[1])}, {"again", at(starts[2])}});
    };
    if (std::min({std::abs(x - y), std::abs(x - again), std::abs(y - again)}) < 2) {
      EXPECT_THAT(run, throws<InputError>("overlaps")) << places;
    } else {
      EXPECT_NO_THROW(run()) << places;
    }
  }
}

TEST_P(CallersMemory, AStateDoesNotMoveOnIfItsOutputIsRefused) {
  Graph graph;
  const auto before = graph.add_input("before", DataType::float32, {count});
  const auto after = graph.add(op::Binary{}, {before, graph.add_input("x", DataType::float32, {count})});
  graph.add_output("after", after);
  graph.add_output("y", graph.add(op::Unary{op::Unary::neg}, {after}));
  Session summing(graph, options());
  State state = summing.new_state({.carry = {{{"after", "before"}}}});
  pages[0].floats.fill(1);
  const NamedTensors ones{{"x", wrapped(pages[0].all())}};
  for (const float sum : {-1.F, -2.F}) {
    EXPECT_THROW(summing.run_into(ones, {{"y", wrapped(pages[1].all(), {2})}}, state), InputError);
    summing.run_into(ones, {{"y", wrapped(pages[1].all())}}, state);
    EXPECT_EQ(pages[1].floats[count - 1], sum);
  }
}

ANYGPU_ON_EACH_DEVICE(CallersMemory);

}  // namespace
}  // namespace anygpu::detail

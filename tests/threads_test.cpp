#include <atomic>
#include <thread>

#include "host/thread_pool.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

class Threads : public test::PerDevice {
 protected:
  Threads() {
    const auto x = graph.add_input("x", DataType::float32, {Dimension("rows"), 32});
    const auto ones = graph.add_constant({{32, 40}, std::vector(1280, 1.F)});
    graph.add_output("y", graph.add(op::Unary{op::Unary::neg}, {graph.add(op::MatMul{}, {x, ones})}));
  }

  static NamedTensors rows_of(Index rows, float value) {
    return {{"x", Tensor({rows, 32}, std::vector(rows * 32, value))}};
  }

  Graph graph;
};
ANYGPU_ON_EACH_DEVICE(Threads);

TEST_P(Threads, ShareAGraphADeviceAndASession) {
  Session shared(graph, options());
  std::vector<std::thread> threads(4);
  for (float value = 0; std::thread & thread : threads) {
    thread = std::thread([&, value = ++value] {
      Session own(graph, options());
      for (Index run = 0; run < 40; ++run) {
        const Index rows = 20 + 50 * (run % 5);
        const Tensor y = (run % 2 == 0 ? own : shared).run(rows_of(rows, value))[0];
        EXPECT_EQ(y.values<float>(), std::vector(rows * 40, -32 * value));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_P(Threads, ARunReturnsAtOnceAndMayOutliveItsSession) {
  std::atomic<unsigned> may_go_on = 0;
  const auto hold = [&] {
    os::wait_for_change(may_go_on, 0);
    return false;
  };
  std::future<std::vector<Tensor>> result = Session(graph, options()).run_async(rows_of(20, 1), {hold});
  may_go_on = 1;
  os::wake_waiters(may_go_on);
  EXPECT_EQ(result.get()[0].values<float>(), std::vector(800, -32.F));
}

TEST_P(Threads, ARunCanBeCancelledWhereverItAsksAndTheNextWorks) {
  Session(graph, options()).run(rows_of(20, 1));  // A run that compiles asks more often.
  int questions = 0;
  Session(graph, options()).run(rows_of(20, 1), {[&] { return ++questions < 0; }});
  ASSERT_GT(questions, 2);
  for (int answered = 0; answered < questions; ++answered) {
    Session session(graph, options());
    int left = answered;
    EXPECT_THROW(session.run(rows_of(20, 1), {[&] { return left-- == 0; }}), CancelledError);
    EXPECT_EQ(session.run(rows_of(20, 2))[0].values<float>(), std::vector(800, -64.F));
  }
}

TEST(ThreadPool, RunsEveryItemOnceAndPassesAnExceptionOn) {
  ThreadPool pool(3);
  for (const Index count : {0, 1, 2, 7, 1000}) {
    std::vector<int> visits(count);
    pool.run(count, [&](Index item) { ++visits[item]; });
    EXPECT_EQ(visits, std::vector(count, 1));
    EXPECT_THROW(pool.run(count + 2, [](Index) { throw std::bad_alloc(); }), std::bad_alloc);
  }
}

}  // namespace
}  // namespace anygpu::detail

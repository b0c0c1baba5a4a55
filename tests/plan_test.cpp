// What the passes and the selector decide, for imagined devices. Nothing here runs a kernel.
#include "runtime/plan.hpp"

#include "api/access.hpp"
#include "device/kernel_source.hpp"
#include "lower/segment.hpp"
#include "runtime/program.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;
using testing::ElementsAre;
using Names = std::vector<std::string>;

Capabilities phone() {
  return {.info = {.id = "phone", .is_gpu = true, .max_buffer_bytes = 1 << 27, .max_group_size = 128},
          .processor = Processor::mali,
          .vector_alignment = 4,
          .max_bindings = 8};
}

class Planning : public testing::Test {
 protected:
  Graph::Value input(const Shape& shape, DataType type = float32) {
    const Graph::Value value =
        graph.add_input(std::to_string(signatures_.size()), type, {shape.begin(), shape.end()});
    signatures_[static_cast<ValueId>(value)] = {type, Layout::row_major(shape)};
    return value;
  }

  Graph::Value weights(const Shape& shape) {
    return graph.add_constant({shape, std::vector<float>(element_count(shape), 1)});
  }
  Graph::Value relu(Graph::Value x) { return graph.add(op::Unary{op::Unary::relu}, {x}); }
  Graph::Value add(Graph::Value a, Graph::Value b) { return graph.add(op::Binary{op::Binary::add}, {a, b}); }
  Graph::Value conv(Graph::Value x) {
    return graph.add(op::Conv{.pads = {1, 1, 1, 1}}, {x, weights({8, 8, 3, 3}), weights({8})});
  }
  Graph::Value only_on_host(Graph::Value x) {
    return graph.add(op::Cast{float32}, {graph.add(op::Cast{float64}, {x})});
  }

  Plan plan(Graph::Value output, const Capabilities& device = phone(), bool fallback = true) {
    Graph whole = graph;
    whole.add_output("y", output);
    std::vector<Target> targets{{device}};
    if (fallback) targets.push_back({Access::backend(Device("host"))->capabilities()});
    SegmentStart start(Access::model(whole));
    start.live = signatures_;
    return make_plan(lower_segment(Access::model(whole), start, evaluate_on_host).function, targets,
                     [](int node) { return std::to_string(node); });
  }

  /// The kernels in order, with "host" for each step there and "transfer" for each copy between devices.
  static Names steps_of(const Plan& plan) {
    Names names;
    for (const Stage& stage : plan.stages) {
      names.insert(names.end(), stage.arrivals.size(), "transfer");
      for (const Step& step : stage.steps) {
        const auto* launch = std::get_if<Launch>(&step.work);
        names.push_back(launch ? launch->kernel.name : "host");
      }
    }
    return names;
  }

  Graph graph;

 private:
  std::map<ValueId, Signature> signatures_;
};

TEST_F(Planning, AResidualBlockIsTwoConvolutionsBetweenTwoLayoutCopies) {
  const auto x = relu(conv(input({1, 8, 6, 6})));
  EXPECT_THAT(steps_of(plan(relu(add(conv(x), x)))), ElementsAre("map", "conv", "conv", "map"));
}

TEST_F(Planning, FusionStaysWithinFourBindingsWhereThereAreNoMore) {
  const auto x = relu(conv(input({1, 8, 6, 6})));
  Capabilities least = phone();
  least.max_bindings = 4;
  const Plan planned = plan(relu(add(conv(x), x)), least, false);
  for (const Step& step : planned.stages.at(0).steps) EXPECT_LE(step.storages.size(), 4U);
}

TEST_F(Planning, BiasAndGeluFuseIntoAMatMul) {
  const auto matmul = add(graph.add(op::MatMul{}, {input({2, 5, 16}), weights({16, 32})}), weights({32}));
  EXPECT_THAT(steps_of(plan(graph.add(op::Unary{op::Unary::gelu}, {matmul}))), ElementsAre("gemm"));
}

TEST_F(Planning, ConvolutionsWriteStraightIntoTheirConcatenation) {
  const auto x = conv(input({1, 8, 6, 6}));
  const auto joined = graph.add(op::Concat{1}, {relu(conv(x)), conv(x)});
  EXPECT_THAT(steps_of(plan(graph.add(op::Reduce{.axes = {2, 3}}, {joined}))),
              ElementsAre("map", "conv", "conv", "conv", "reduce_columns"));
}

TEST_F(Planning, ViewsAndConstantsLaunchNothing) {
  const auto turned = graph.add(op::Transpose{}, {graph.add(op::Reshape{{4, -1}}, {input({2, 2, 3})})});
  EXPECT_THAT(steps_of(plan(add(turned, relu(add(weights({4}), weights({3, 4})))))), ElementsAre("map"));
}

TEST_F(Planning, ParallelFallbacksShareOneVisitToTheHost) {
  const auto x = input({4, 8});
  const auto branch = [&] { return graph.add(op::Softmax{}, {only_on_host(graph.add(op::Softmax{}, {x}))}); };
  const Plan planned = plan(add(branch(), branch()));
  EXPECT_THAT(steps_of(planned), ElementsAre("softmax", "softmax", "transfer", "transfer", "host", "host",
                                             "transfer", "transfer", "softmax", "softmax"));
}

TEST_F(Planning, ElementwiseWorkBetweenFallbacksStaysOnTheHost) {
  const auto x = graph.add(op::Softmax{}, {input({4, 8})});
  const auto y = graph.add(op::Softmax{}, {only_on_host(relu(only_on_host(x)))});
  EXPECT_THAT(steps_of(plan(y)), ElementsAre("softmax", "transfer", "host", "transfer", "softmax"));
}

TEST_F(Planning, OnlyAQuotientThatIsSummedAwayMayBeApproximate) {
  const auto quotient = [&] {
    return graph.add(op::Binary{op::Binary::div}, {input({4, 8}), input({4, 8})});
  };
  const auto divides_exactly = [&](Graph::Value y) {
    const Plan planned = plan(y);
    const Launch& first = std::get<Launch>(planned.stages.at(0).steps.at(0).work);
    return defines_of(first.kernel).find("own_div") == std::string::npos;
  };
  const auto product = [&](Graph::Value x) { return graph.add(op::MatMul{}, {x, weights({8, 8})}); };
  EXPECT_TRUE(divides_exactly(quotient()));
  EXPECT_FALSE(divides_exactly(product(relu(quotient()))));
  EXPECT_TRUE(
      divides_exactly(product(graph.add(op::Cast{float32}, {graph.add(op::Cast{int32}, {quotient()})}))));
}

TEST_F(Planning, EachLimitIsGivenAsTheReason) {
  const auto refused = [&](Graph::Value y, const Capabilities& device, const char* reason) {
    EXPECT_THAT([&] { plan(y, device, false); }, test::throws<UnsupportedError>(reason));
  };
  refused(graph.add(op::Reduce{op::Reduce::product}, {input({3}, int64)}), phone(),
          "phone cannot run it: the device has no 64-bit integers");
  refused(relu(input({1 << 25})), phone(), "one buffer holds at most 134217728");
  Capabilities short_loops = phone();
  short_loops.max_loop_iterations = 300;
  refused(graph.add(op::Pool{.window = {400}}, {input({1, 1, 400})}), short_loops, "the driver stops at 300");
}

TEST_F(Planning, Int64IndicesNeedNoInt64Support) {
  EXPECT_THAT(steps_of(plan(graph.add(op::Gather{}, {weights({9, 4}), input({5}, int64)}))),
              ElementsAre("gather"));
}

TEST_F(Planning, NoSubmissionOnAPhoneHoldsMuchWork) {
  const Plan planned = plan(graph.add(op::MatMul{}, {input({4096, 2048}), weights({2048, 1024})}));
  EXPECT_GE(planned.stages.size(), 9U) << "17 GFLOP and its traffic, at 2 to each";
  std::int32_t covered = 0;
  for (const Stage& stage : planned.stages) {
    const auto& launch = std::get<Launch>(stage.steps.at(0).work);
    EXPECT_EQ(launch.params.back(), covered);
    covered += static_cast<std::int32_t>(launch.groups[2]);
  }
  const auto& first = std::get<Launch>(planned.stages.at(0).steps.at(0).work);
  EXPECT_EQ(covered * first.groups[0] * first.groups[1] * first.group_size, 4096U * 1024 / 16);
}

TEST_F(Planning, ASmallGemmFillsTheDeviceInOneLaunch) {
  Capabilities desktop = phone();
  desktop.processor = Processor::desktop_gpu;
  desktop.cores = 60;
  const auto launch_of = [&](Index rows, const Capabilities& device) {
    const Plan planned = plan(graph.add(op::MatMul{}, {input({rows, 1024}), weights({1024, 1024})}), device);
    EXPECT_EQ(steps_of(planned).size(), 1U);
    return std::get<Launch>(planned.stages.at(0).steps.at(0).work);
  };
  const auto groups_of = [](const Launch& launch) {
    return launch.groups[0] * launch.groups[1] * launch.groups[2];
  };
  EXPECT_EQ(launch_of(4096, desktop).kernel.name, "blocks");
  for (const Index rows : {1, 7, 49, 196}) {
    EXPECT_GE(groups_of(launch_of(rows, desktop)), 60U) << rows;
    const Launch on_phone = launch_of(rows, phone());
    EXPECT_GE(groups_of(on_phone) * on_phone.group_size, 4096U) << rows;
  }
}

TEST_F(Planning, OneLongRowIsNormalizedByManyGroups) {
  const Plan planned = plan(graph.add(op::Softmax{}, {input({1, 1 << 18})}));
  for (const Step& step : planned.stages.at(0).steps) {
    const auto& launch = std::get<Launch>(step.work);
    if (step.workload.bytes >= 1 << 20) {
      EXPECT_GE(launch.groups[0] * launch.group_size, 4096U) << launch.kernel.name;
    }
  }
  EXPECT_THAT(steps_of(planned), testing::Contains("reduce_rows"));
}

TEST_F(Planning, OneImageLargerThanABindingIsConvolvedInStrips) {
  Capabilities device = phone();
  device.max_binding_bytes = 1 << 16;
  const Names steps = steps_of(plan(conv(input({1, 8, 100, 100})), device, false));
  EXPECT_GE(std::ranges::count(steps, "conv"), 5);
}

TEST_F(Planning, MoreGroupsThanAnAxisHoldsTakeAnotherLaunch) {
  const std::vector<Step> steps = plan(relu(input({Index{65535 + 3} * 256}))).stages.at(0).steps;
  ASSERT_EQ(steps.size(), 2U);
  EXPECT_EQ(std::get<Launch>(steps[0].work).groups[0], 65535U);
  EXPECT_EQ(std::get<Launch>(steps[1].work).groups[0], 3U);
  EXPECT_EQ(std::get<Launch>(steps[1].work).params.end()[-3], 65535);
}

}  // namespace
}  // namespace anygpu::detail

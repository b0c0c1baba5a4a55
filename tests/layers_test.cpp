// Each layer against values worked out from its definition. tests/python/test_tflite.py holds those that have
// a TFLite twin to LiteRT's bytes.
#include <cmath>

#include "support.hpp"

namespace anygpu::layer {
namespace {

using enum DataType;
using Floats = std::vector<float>;
using test::throws;

constexpr DataLayout nhwc = DataLayout::nhwc;

struct Array {
  Shape shape;
  Floats values;
  Tensor tensor() const { return {shape, values}; }
};

/// Images are NHWC. `in_nchw` is the same layer in the other layout, if it has layouts.
struct Example {
  std::string name;
  Op op;
  std::vector<Array> inputs;
  Array expected;
  std::optional<Op> in_nchw;
  std::size_t images = 1;  ///< How many of the first inputs change with the layout.
};

template <class Descriptor>
Example of_image(std::string name, Descriptor descriptor, std::vector<Array> inputs, Array expected,
                 std::size_t images = 1) {
  descriptor.data_layout = DataLayout::nchw;
  const Op other = descriptor;
  descriptor.data_layout = nhwc;
  return {std::move(name), descriptor, std::move(inputs), std::move(expected), other, images};
}

Example of_each(const std::string& name, const Op& op, float (*function)(float),
                Floats x = {-2, -0.5, 0.25, 1, 3}) {
  Example example{name, op, {{{5}, x}}};
  for (float& value : x) value = function(value);
  example.expected = {{5}, x};
  return example;
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

std::vector<Example> elementwise_examples() {
  using A = Activation;
  using U = ElementwiseUnary;
  const Floats positive{0.25, 0.5, 1, 2, 4};
  const Array a{{2, 2}, {1, -2, 3, 4}};
  const Array b{{1, 2}, {2, 4}};
  return {
      of_each("sigmoid", A{}, sigmoid),
      of_each("tanh", A{A::tanh, 2, 0.5}, [](float x) { return 2 * std::tanh(x / 2); }),
      of_each("linear", A{A::linear, 2, 1}, [](float x) { return 2 * x + 1; }),
      of_each("relu", A{A::relu}, [](float x) { return std::max(x, 0.F); }),
      of_each("bounded_relu", A{A::bounded_relu, 2, -1}, [](float x) { return std::clamp(x, -1.F, 2.F); }),
      of_each("soft_relu", A{A::soft_relu}, [](float x) { return std::log(1 + std::exp(x)); }),
      of_each("leaky_relu", A{A::leaky_relu, 0.5}, [](float x) { return x < 0 ? x / 2 : x; }),
      of_each("abs", A{A::abs}, std::fabs),
      of_each("sqrt", A{A::sqrt}, std::sqrt, positive),
      of_each("square", A{A::square}, [](float x) { return x * x; }),
      of_each("elu", A{A::elu, 2}, [](float x) { return x < 0 ? 2 * std::expm1(x) : x; }),
      of_each("hard_swish", A{A::hard_swish}, [](float x) { return x * (x + 3) / 6; }),
      of_each("gelu", A{A::gelu}, [](float x) { return x / 2 * (1 + std::erf(x / std::sqrt(2.F))); }),
      of_each("unary_abs", U{}, std::fabs),
      of_each("exp", U{U::exp}, std::exp, {-2, -1, 0, 1, 2}),
      of_each("unary_sqrt", U{U::sqrt}, std::sqrt, positive),
      of_each(
          "unary_rsqrt", U{U::rsqrt}, [](float x) { return 1 / std::sqrt(x); }, positive),
      of_each("neg", U{U::neg}, [](float x) { return -x; }),
      of_each("log", U{U::log}, std::log, positive),
      of_each("sin", U{U::sin}, std::sin),
      of_each("ceil", U{U::ceil}, std::ceil),
      of_each("Abs", Abs{}, std::fabs),
      of_each(
          "Rsqrt", Rsqrt{}, [](float x) { return 1 / std::sqrt(x); }, positive),
      of_each("Floor", Floor{}, std::floor),
      {"Addition", Addition{}, {a, b}, {a.shape, {3, 2, 5, 8}}},
      {"Subtraction", Subtraction{}, {a, b}, {a.shape, {-1, -6, 1, 0}}},
      {"Multiplication", Multiplication{}, {a, {{1, 2}, {2, -1}}}, {a.shape, {2, 2, 6, -4}}},
      {"Division", Division{}, {a, b}, {a.shape, {0.5, -0.5, 1.5, 1}}},
      {"Maximum", Maximum{}, {a, b}, {a.shape, {2, 4, 3, 4}}},
      {"Minimum", Minimum{}, {a, b}, {a.shape, {1, -2, 2, 4}}},
      {"Prelu", Prelu{}, {a, b}, {a.shape, {1, -8, 3, 4}}},
      {"Greater", Greater{}, {a, b}, {a.shape, {0, 0, 1, 0}}},
      {"equal", Comparison{}, {a, b}, {a.shape, {0, 0, 0, 1}}},
      {"greater", Comparison{Comparison::greater}, {a, b}, {a.shape, {0, 0, 1, 0}}},
      {"greater_or_equal", Comparison{Comparison::greater_or_equal}, {a, b}, {a.shape, {0, 0, 1, 1}}},
      {"less", Comparison{Comparison::less}, {a, b}, {a.shape, {1, 1, 0, 0}}},
      {"less_or_equal", Comparison{Comparison::less_or_equal}, {a, b}, {a.shape, {1, 1, 0, 1}}},
      {"not_equal", Comparison{Comparison::not_equal}, {a, b}, {a.shape, {1, 1, 1, 0}}},
  };
}

std::vector<Example> image_examples() {
  using P = Pooling2d;
  const Array grey{{1, 2, 3, 1}, {1, 2, 3, 4, 5, 6}};
  const Array pairs{{1, 1, 2, 2}, {3, 4, -1, 0}};
  const Array deep{{1, 1, 1, 8}, {0, 1, 2, 3, 4, 5, 6, 7}};
  const Array wide{{1, 2, 2, 2}, deep.values};
  const Array batches{{2, 2, 2, 1}, {0, 2, 0, 5, 1, 3, 4, 6}};
  const auto root = [](float x) { return std::sqrt(x); };
  return {
      of_image("Convolution2d", Convolution2d{{2, 1}, {1, 0, 0, 0}, {1, 1}, true},
               {grey, {{2, 2, 2, 1}, {1, 0, 0, 1, 0, -1, 0, 0}}, {{2}, {1, 0}}},
               {{1, 1, 2, 2}, {5, -1, 9, -3}}, 2),
      of_image("dilated", Convolution2d{{1, 1}, {}, {2, 1}}, {grey, {{1, 1, 2, 1}, {1, 1}}},
               {{1, 2, 1, 1}, {4, 10}}, 2),
      of_image("Depthwise", DepthwiseConvolution2d{{1, 1}},
               {pairs, {{2, 2, 1, 2}, {1, 0, 2, 0, 0, 3, -1, 1}}}, {{1, 1, 1, 4}, {3, -3, 8, -4}}),
      of_image("Transpose", TransposeConvolution2d{{2, 1}, {1, 0, 0, 0}},
               {pairs, {{1, 1, 2, 2}, {1, 0, 1, 1}}}, {{1, 1, 3, 1}, {7, -1, -1}}, 2),
      of_image("max_of_padding", P{P::max, {1, 1}, {1, 1}, {1, 0, 0, 0}}, {pairs},
               {{1, 1, 3, 2}, {0, 0, 3, 4, -1, 0}}),
      of_image("average", P{P::average, {2, 2}, {2, 2}, {0, 0, 1, 0}, P::ceiling}, {grey},
               {{1, 2, 2, 1}, {1.5, 3, 4.5, 6}}),
      of_image("ignore_value", P{P::average, {2, 2}, {2, 2}, {0, 0, 1, 0}, P::ceiling, P::ignore_value},
               {grey}, {{1, 2, 2, 1}, {0.75, 1.5, 4.5, 6}}),
      of_image("l2", P{P::l2, {2, 1}, {2, 1}}, {grey}, {{1, 2, 1, 1}, {root(2.5), root(20.5)}}),
      of_image("BatchNormalization", BatchNormalization{1},
               {pairs, {{2}, {1, 2}}, {{2}, {3, 0}}, {{2}, {0, 1}}, {{2}, {4, -1}}},
               {pairs.shape, {4, -1, -4, 3}}),
      of_image("InstanceNormalization", InstanceNormalization{2, 1, 12}, {pairs},
               {pairs.shape, {2, 2, 0, 0}}),
      of_image("L2Normalization", L2Normalization{4}, {pairs}, {pairs.shape, {0.6, 0.8, -0.5, 0}}),
      of_image("across", Normalization{.norm_size = 3, .alpha = 3, .beta = 0.5, .k = 6}, {pairs},
               {pairs.shape, {3 / 9.F, 4 / 9.F, -1 / 3.F, 0}}),
      of_image("within", Normalization{Normalization::within, {}, 3, 0.125, 1, 0}, {pairs},
               {pairs.shape, {2.4, 2, -0.8, 0}}),
      of_image("nearest", Resize{{2, 3}}, {grey}, {{1, 3, 2, 1}, {1, 2, 1, 2, 4, 5}}),
      of_image("corners", Resize{{5, 1}, Resize::bilinear, true}, {grey},
               {{1, 1, 5, 1}, {1, 1.5, 2, 2.5, 3}}),
      of_image("centres", Resize{{3, 1}, Resize::bilinear, false, true}, {grey},
               {{1, 1, 3, 1}, {2.5, 3.5, 4.5}}),
      of_image("SpaceToBatchNd", SpaceToBatchNd{{2, 1}, {1, 0, 0, 0}}, {grey}, batches),
      of_image("BatchToSpaceNd", BatchToSpaceNd{{2, 1}, {1, 0, 0, 0}}, {batches}, grey),
      of_image("SpaceToDepth", SpaceToDepth{2}, {wide}, deep),
      of_image("DepthToSpace", DepthToSpace{2}, {deep}, wide),
  };
}

std::vector<Example> other_examples() {
  const Array x{{2, 3}, {1, 5, 1, 4, 2, 6}};
  const Array row{{1, 3}, {7, 8, 9}};
  const float share = 1 / (2 + std::exp(2.F));
  return {
      {"ArgMin", ArgMinMax{}, {x}, {{2}, {0, 1}}},
      {"ArgMax", ArgMinMax{ArgMinMax::max, 0}, {x}, {{3}, {1, 0, 1}}},
      {"Mean", Mean{{0}, true}, {x}, {{1, 3}, {2.5, 3.5, 3.5}}},
      {"Mean_of_all", Mean{}, {row}, {{}, {8}}},
      {"Softmax", Softmax{0.5, 0}, {{{3, 1}, {1, 5, 1}}}, {{3, 1}, {share, 1 - 2 * share, share}}},
      {"FullyConnected", FullyConnected{true}, {x, {{2, 1}, {1, -1}}, {{1}, {2}}}, {{3, 1}, {-2, -1, -2}}},
      {"transposed", FullyConnected{false, true}, {row, {{2, 3}, {1, -1, 0, 0, 0, 1}}}, {{1, 2}, {-1, 9}}},
      {"Permute", Permute{{1, 2, 0}}, {{{2, 1, 3}, x.values}}, {{3, 2, 1}, {1, 4, 5, 2, 1, 6}}},
      {"Reshape", Reshape{{3, 2}}, {x}, {{3, 2}, x.values}},
      {"Concat", Concat{0, {{1, 0}, {0, 0}}}, {x, row}, {{3, 3}, {7, 8, 9, 1, 5, 1, 4, 2, 6}}},
      {"Stack", Stack{2}, {row, {{1, 3}, {1, 2, 3}}}, {{1, 3, 2}, {7, 1, 8, 2, 9, 3}}},
      {"Slice", Slice{{1, 1}, {1, 2}}, {x}, {{1, 2}, {2, 6}}},
      {"Splitter", Splitter{{{{0, 0}, {2, 1}}, {{0, 1}, {2, 2}}}}, {x}, {{2, 2}, {5, 1, 2, 6}}},
      {"StridedSlice", StridedSlice{{-1, 0, 0}, {0, 0, 0}, {1, 1, -2}, 4, 4, 1, 0, 2}, {x}, {{1, 2}, {6, 4}}},

  };
}

class Layers : public test::PerDevice {
 protected:
  static Tensor on_host(const Op& op, const Tensor& x) { return launch(Device("host"), op, {x}); }

  static Floats real_values(const Tensor& y) {
    return on_host(y.quantization().scales.empty() ? Op(op::Cast{}) : Op(Dequantize{}), y).values<float>();
  }

  /// Every example's inputs are whole multiples of this scale.
  static Quantization quantization_for(DataType type) {
    return {{type == int16 ? 1 / 1024.F : 0.125F}, {type == uint8 ? 100 : type == int8 ? -9 : 0}};
  }

  static Tensor encoded(const Array& array, DataType type, bool is_bias) {
    if (type == float32 || type == float16) return on_host(op::Cast{type}, array.tensor());
    if (!is_bias) return on_host(Op(Quantize{}).giving(type, quantization_for(type)), array.tensor());
    const float scale = quantization_for(type).scales[0] * quantization_for(type).scales[0];
    return on_host(op::Cast{int32}, on_host(Activation{Activation::linear, 1 / scale}, array.tensor()))
        .quantized({{scale}});
  }

  void check(const Example& example, DataType type, bool channels_first) const {
    const bool has_bias = example.name == "Convolution2d" || example.name == "FullyConnected";
    std::vector<Tensor> inputs;
    std::vector<TensorType> types;
    for (const Array& array : example.inputs) {
      Tensor input = encoded(array, type, has_bias && inputs.size() == 2);
      if (channels_first && inputs.size() < example.images) input = on_host(Permute{{0, 2, 3, 1}}, input);
      types.push_back({input.type(), input.shape(), input.quantization()});
      inputs.push_back(input);
    }
    const Op op = channels_first ? example.in_nchw.value_or(example.op) : example.op;
    EXPECT_EQ(query_support(device, op, types).reason, "");
    Tensor y = launch_all(device, op, inputs).back();
    if (channels_first) y = on_host(Permute{{0, 3, 1, 2}}, y);
    EXPECT_EQ(y.shape(), example.expected.shape);
    // Within one unit of the scale, except that an interpolated table bends between its samples, which are
    // 128 units apart.
    const bool bends = type == int16 && (example.name == "exp" || example.name == "gelu" ||
                                         example.name == "log" || example.name.ends_with("sqrt"));
    const float tolerance = type == float32   ? 1e-5F
                            : type == float16 ? 4e-3F
                                              : quantization_for(type).scales[0] * (bends ? 16.0F : 1.0F);
    EXPECT_THAT(real_values(y), testing::Pointwise(testing::FloatNear(tolerance), example.expected.values));
  }

  void check_all(const std::vector<Example>& examples) const {
    for (std::size_t position = 0; const Example& example : examples) {
      for (const DataType type : {float32, float16, uint8, int8, int16}) {
        if (!is_in_sample(position++, 11, 3)) continue;
        SCOPED_TRACE(example.name + " on " + std::string(name_of(type)));
        check(example, type, false);
        if (example.in_nchw) check(example, type, true);
      }
    }
  }
};
ANYGPU_ON_EACH_DEVICE(Layers);

TEST_P(Layers, OfElementsMatchTheirFormulas) { check_all(elementwise_examples()); }
TEST_P(Layers, OfImagesMatchWorkedExamplesInBothLayouts) { check_all(image_examples()); }
TEST_P(Layers, OthersMatchWorkedExamples) { check_all(other_examples()); }

TEST_P(Layers, PadFillsWithTheStoredValue) {
  for (const DataType type : {float32, float16, uint8, int8, int16}) {
    const Tensor x = encoded({{1, 1}, {2}}, type, false);
    const float stored = on_host(op::Cast{}, x).values<float>()[0];
    EXPECT_THAT(on_host(op::Cast{}, launch(device, Pad{{{0, 0}, {1, 2}}, 7}, {x})).values<float>(),
                testing::ElementsAre(7, stored, 7, 7));
  }
}

TEST_P(Layers, ConversionsRoundAsDefined) {
  const Tensor x({4}, Floats{-2.5, 0.5, 2049, 1e6});
  EXPECT_THAT(launch(device, Op(Quantize{}).giving(int8, {{1}, {1}}), {x}).values<std::int8_t>(),
              testing::ElementsAre(-2, 2, 127, 127));
  EXPECT_THAT(launch(device, ConvertFp16ToFp32{}, {launch(device, ConvertFp32ToFp16{}, {x})}).values<float>(),
              testing::ElementsAre(-2.5, 0.5, 2048, INFINITY));
  const Tensor flags = on_host(op::Cast{boolean}, Tensor({2}, Floats{0, 1}));
  EXPECT_THAT(real_values(launch(device, ElementwiseUnary{ElementwiseUnary::logical_not}, {flags})),
              testing::ElementsAre(1, 0));
}

TEST_P(Layers, DepthwiseWeightsTakeAScaleForEachChannel) {
  const Tensor x = Tensor({1, 2, 1, 1}, std::vector<std::int8_t>{3, 5}).quantized({{1}});
  const Tensor weights =
      Tensor({2, 2, 1, 1}, std::vector<std::int8_t>{1, 2, 3, 4}).quantized({{1, 2}, {}, 1});
  EXPECT_THAT(launch(device, DepthwiseConvolution2d{{1, 1}}, {x, weights}).values<std::int8_t>(),
              testing::ElementsAre(3, 9, 20, 40));
}

TEST_P(Layers, LstmTakesItsOperandsInTheStatedOrder) {
  // Two cells with opposite weights, so that a layer norm makes each sum 1 or -1. The second cell gets
  // `other`.
  const auto pair = [](float value, Shape shape, float other) {
    return Tensor(std::move(shape), Floats{value, other});
  };
  const auto column = [&](float value) { return pair(value, {2, 1}, -value); };
  const auto line = [&](float value) { return pair(value, {2}, 0); };
  const Tensor x({1, 1}, Floats{2});
  const Tensor h({1, 1}, Floats{1});
  const Tensor c = pair(0.5, {1, 2}, 0);
  const Tensor projection = pair(3, {1, 2}, 0);

  const std::vector<Tensor> full = launch_all(device, Lstm{Lstm::tanh, 0, 0, false, true, true, true},
                                              {x,
                                               h,
                                               c,
                                               column(0.1),
                                               column(0.2),
                                               column(0.3),
                                               column(0.4),
                                               column(-0.5),
                                               column(-0.6),
                                               column(-0.7),
                                               column(-0.8),
                                               line(1),
                                               line(2),
                                               line(3),
                                               line(0.01),
                                               line(0.02),
                                               line(0.03),
                                               line(0.04),
                                               projection,
                                               Tensor({1}, Floats{1})});
  const float cell = sigmoid(0.82F) * 0.5F + sigmoid(0.21F) * std::tanh(-0.07F);
  EXPECT_EQ(full[0].shape(), (Shape{1, 8}));
  EXPECT_NEAR(full[2].values<float>()[0], cell, 1e-5);
  EXPECT_NEAR(full[3].values<float>()[0], 3 * sigmoid(0.04F + 3 * cell) * std::tanh(cell) + 1, 1e-5);

  const std::vector<Tensor> lean = launch_all(
      device,
      Lstm{.cell_clip = 0.75, .projection_clip = 0.5, .projection_enabled = true, .layer_norm_enabled = true},
      {x, h, c, column(-1), column(1), column(-1), column(0), column(0), column(0), line(0), line(1), line(0),
       projection, line(1), line(2), line(3)});
  EXPECT_EQ(lean[0].shape(), (Shape{1, 6}));
  EXPECT_EQ(lean[2].values<float>()[0], 0.75);
  EXPECT_NEAR(lean[1].values<float>()[0], 3 * sigmoid(-3) * 0.75F, 1e-5);
}

TEST_P(Layers, QuantizedLstmFollowsTheRealFormula) {
  const auto byte = [](int centered, float scale) {
    return Tensor({1, 1}, std::vector{static_cast<std::uint8_t>(128 + centered)}).quantized({{scale}, {128}});
  };
  std::vector inputs{byte(64, 0x1p-7F),
                     Tensor({1, 1}, std::vector<std::int16_t>{1024}).quantized({{0x1p-11F}}),
                     byte(-32, 0x1p-7F)};
  for (const int centered : {10, 20, 30, 40, 8, 16, -24, 32}) inputs.push_back(byte(centered, 0.05F));
  for (const int centered : {0, 2560, 0, -1280}) inputs.emplace_back(Shape{1}, std::vector{centered});
  const std::vector<Tensor> results = launch_all(device, QuantizedLstm{}, inputs);
  const float cell = sigmoid(1.3F) * 0.5F + sigmoid(0.15F) * std::tanh(1.05F);
  EXPECT_NEAR(real_values(results[0])[0], cell, 0x1p-10);
  EXPECT_NEAR(real_values(results[1])[0], sigmoid(0.1F) * std::tanh(cell), 0x1p-7);
}

TEST(LayerDescriptors, HaveDefaultsAndCompareByValue) {
  EXPECT_EQ(ElementwiseUnary{}, ElementwiseUnary{ElementwiseUnary::abs});
  EXPECT_NE(ElementwiseUnary{}, ElementwiseUnary{ElementwiseUnary::exp});
  EXPECT_NE(Pooling2d{}, Pooling2d{.padding = {.bottom = 1}});
  EXPECT_EQ(Addition{}, Addition{});
}

TEST(LayerSupport, GivesTheReasonForARefusal) {
  const TensorType image{float32, {1, 2, 4, 4}};
  const TensorType bytes{int8, image.shape, {{1}}};
  const auto expect = [](const Op& op, const std::vector<TensorType>& inputs, Support::Status status,
                         const char* reason) {
    const Support support = query_support(Device("host"), op, inputs);
    EXPECT_EQ(support.status, status) << reason;
    EXPECT_THAT(support.reason, testing::HasSubstr(reason));
  };
  expect(Convolution2d{}, {image, image}, Support::invalid, "strides from 1");
  expect(Convolution2d{{1, 1}, {}, {1, 1}, true}, {image, image}, Support::invalid,
         "expected 3 inputs, found 2");
  expect(Convolution2d{{1, 1}}, {bytes, {int8, image.shape, {{1, 2}, {}, 1}}}, Support::unsupported,
         "along their output channels");
  expect(Normalization{.norm_method_type = Normalization::local_contrast}, {image}, Support::unsupported,
         "local_contrast");
  expect(Resize{{2, 2}, Resize::bilinear, true, true}, {image}, Support::invalid, "are both set");
  expect(Addition{}, {bytes, {int8, {}}}, Support::unsupported,
         "the result is quantised, but input 1 is plain");
  expect(Abs{}, {{int8, {}, {{-1}}}}, Support::invalid, "scale above 0, found -1");
  expect(Op(Abs{}).giving(uint8, {{1}, {256}}), {bytes}, Support::invalid, "zero point from 0 to 255");
  expect(Quantize{}, {image}, Support::invalid, "a quantised type for the result");
}

TEST(QuantizedTensors, MustMeanWhatTheGraphDeclares) {
  Graph graph;
  graph.add_output("y", graph.add(Abs{}, {graph.add_input("x", int8, {1}, {{0.5}})}));
  Session session(graph, {.device = "host"});
  const Tensor x({1}, std::vector<std::int8_t>{-3});
  EXPECT_EQ(session.run({{"x", x}})[0].quantization(), Quantization{{0.5}});
  EXPECT_THAT([&] { session.run({{"x", x.quantized({{2}})}}); },
              throws<InputError>("expected the scale 0.5"));
  EXPECT_THAT([&] { x.quantized({{0}}); }, throws<InputError>("scale above 0"));
}

}  // namespace
}  // namespace anygpu::layer

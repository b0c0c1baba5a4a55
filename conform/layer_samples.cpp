// A typical use of each layer: quantised if its arithmetic is then in integers, else in float32.
#include <algorithm>

#include "anygpu/anygpu.hpp"
#include "api/access.hpp"
#include "conform/op_samples.hpp"

namespace anygpu::detail::conform {
namespace {

using enum DataType;
using namespace layer;

struct Use {
  Op op;
  std::vector<Operand> operands;
};

Operand coded(const Shape& shape, DataType type, float scale, std::int32_t zero_point) {
  const auto [low, high] = range_of(type);
  return {shape, type, low, high, Operand::input, {}, {{scale}, {zero_point}}};
}

std::vector<Use> make_uses() {
  const auto bytes = [](const Shape& shape) { return coded(shape, int8, 0.02F, -5); };
  const auto wide = [](const Op& op) { return op.giving(int8, {{0.17F}, {3}}); };
  const Operand x = bytes({2, 4, 6, 8});
  const Operand row = coded({8}, int8, 0.03F, 7);
  const Operand bias{{4}, int32, -999, 999};
  const Operand real{{2, 4, 6, 8}};
  const Operand channels{{4}, float32, 0.5, 2};
  const Operand square{{4, 4}};
  const Operand state{{2, 4}};
  const Operand output = coded({2, 4}, uint8, 0x1p-7F, 128);
  const Operand weights = coded({4, 4}, uint8, 0.01F, 120);
  const auto type_of = [](const Operand& operand) {
    return TensorType{operand.type, operand.shape, operand.quantization};
  };
  return {
      {op::BinaryArithmetic::derive(op::BinaryArithmetic::add, type_of(x), type_of(row), {{0.04F}}),
       {x, row}},
      {Abs{}, {x}},
      {Activation{}, {x}},
      {Addition{}, {x, row}},
      {ArgMinMax{}, {x}},
      {BatchNormalization{}, {real, channels, channels, channels, channels}},
      {BatchToSpaceNd{{2, 1}}, {x}},
      {Comparison{Comparison::less}, {real, {{8}}}},
      {Concat{1}, {x, coded(x.shape, int8, 0.01F, 0)}},
      {ConvertFp16ToFp32{}, {{{5, 7}, float16, 1, 1}}},
      {ConvertFp32ToFp16{}, {real}},
      {wide(Convolution2d{{2, 1}, {1, 1, 1, 1}, {1, 1}, true}), {x, bytes({4, 4, 3, 3}), bias}},
      {DepthToSpace{2}, {x}},
      {wide(DepthwiseConvolution2d{{1, 1}, {1, 1, 1, 1}, {1, 1}, true}), {x, bytes({1, 4, 3, 3}), bias}},
      {Dequantize{}, {x}},
      {Division{}, {x, row}},
      {ElementwiseUnary{ElementwiseUnary::exp}, {x}},
      {Floor{}, {real}},
      {wide(FullyConnected{true}), {x, bytes({8, 4}), bias}},
      {Greater{}, {real, {{8}}}},
      {InstanceNormalization{}, {real}},
      {Op(L2Normalization{}).giving(int8, {{0x1p-7F}}), {x}},
      {Lstm{},
       {state, state, state, square, square, square, square, square, square, channels, channels, channels}},
      {Maximum{}, {x, row}},
      {Mean{{2, 3}}, {x}},
      {Minimum{}, {x, row}},
      {wide(Multiplication{}), {x, row}},
      {Normalization{.norm_size = 3, .alpha = 0.1F, .beta = 0.75F, .k = 1}, {real}},
      {Pad{{{0, 0}, {1, 0}, {2, 1}, {0, 3}}, -5}, {x}},
      {Permute{{0, 2, 3, 1}}, {x}},
      {Pooling2d{Pooling2d::average, {3, 3}, {2, 2}, {1, 1, 1, 1}}, {x}},
      {Prelu{}, {x, row}},
      {wide(Quantize{}), {x}},
      {QuantizedLstm{},
       {output, coded({2, 4}, int16, 0x1p-11F, 0), output, weights, weights, weights, weights, weights,
        weights, weights, weights, bias, bias, bias, bias}},
      {Reshape{{8, 48}}, {x}},
      {Resize{{11, 9}, Resize::bilinear}, {x}},
      {Rsqrt{}, {x}},
      {Slice{{1, 0, 2, 3}, {1, 4, 3, 4}}, {x}},
      {Softmax{}, {x}},
      {SpaceToBatchNd{{2, 3}}, {x}},
      {SpaceToDepth{2}, {x}},
      {Splitter{{{{0, 0, 0, 0}, {2, 4, 6, 3}}, {{0, 0, 0, 3}, {2, 4, 6, 5}}}}, {x}},
      {Stack{1}, {x, x}},
      {StridedSlice{{0, 3}, {2, 0}, {1, -2}}, {x}},
      {Subtraction{}, {x, row}},
      {wide(TransposeConvolution2d{{2, 2}, {1, 0, 1, 0}, true}), {x, bytes({4, 4, 3, 3}), bias}},
  };
}

}  // namespace

std::optional<OpSample> layer_sample(std::string_view kind, std::uint32_t seed) {
  static const std::vector<Use> uses = make_uses();
  const auto use = std::ranges::find(
      uses, kind, [](const Use& each) -> std::string_view { return Access::node(each.op).kind; });
  if (use == uses.end()) return std::nullopt;

  std::mt19937 random(seed);
  Graph graph;
  NamedData inputs;
  std::vector<Graph::Value> values;
  for (const Operand& operand : use->operands) {
    const std::string name = std::to_string(values.size());
    values.push_back(graph.add_input(name, operand.type, {operand.shape.begin(), operand.shape.end()},
                                     operand.quantization));
    inputs.emplace(name, random_tensor(operand, random));
  }
  for (const Graph::Value result : graph.add_all(use->op, values, "sample"))
    graph.add_output(std::to_string(graph.outputs().size()), result);
  return OpSample{Access::model(graph), inputs};
}

}  // namespace anygpu::detail::conform

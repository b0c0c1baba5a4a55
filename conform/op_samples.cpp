#include "conform/op_samples.hpp"

#include <cmath>
#include <map>
#include <random>

#include "api/values.hpp"
#include "conform/reference.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail::conform {
namespace {

using enum DataType;

/// Applies `kind` to the last of `inputs` inputs, and returns the results after the `passed` input if there
/// is one.
Subgraph body(const char* kind, int inputs, std::optional<int> passed, std::size_t first_capture,
              std::size_t captures) {
  Model model;
  for (int i = 0; i < inputs; ++i) model.input_values.push_back(model.add_value());
  if (passed) model.output_values.push_back(*passed);
  model.nodes.push_back(
      {.kind = kind, .name = "body", .inputs = {inputs - 1}, .outputs = {model.add_value()}});
  model.output_values.push_back(model.nodes[0].outputs[0]);
  model.inputs.resize(inputs);
  model.outputs.resize(model.output_values.size());
  return {std::make_shared<const Model>(model), first_capture, captures};
}

std::vector<Row> make_rows() {
  using Text = std::string;
  const Operand x{{3, 5, 7}};
  const Operand image{{2, 4, 5, 6}};
  const Operand mask{{5, 7}, boolean, 0, 2};
  const Operand channels{{4}, float32, 0.5, 2};
  const Operand picks{{3, 2, 7}, int64, -5, 5};
  const Operand scale{{}, float32, 0.0625, 0.0625};
  const Operand zero_point{{}, uint8, 100, 150};
  const Operand list{{2, 3}, float32, -2, 2, Operand::sequence};
  const Operand none{.role = Operand::absent};
  const auto bytes = [](const Shape& shape) { return Operand{shape, uint8, 110, 140}; };
  const auto recurrent = [&](std::string_view kind, Index gates, std::size_t outputs) {
    return Row{kind,
               {{{3, 2, 5}}, {{2, gates * 4, 5}}, {{2, gates * 4, 4}}, {{2, gates * 8}}, {{2}, int32, 1, 4}},
               {{"direction", Text("bidirectional")}},
               outputs};
  };
  return {
      {"Sqrt Log Log1p Reciprocal ReduceLogSum", {{{3, 5, 7}, float32, 0.1, 9}}},
      {"Asin Acos Atanh Tan", {{{3, 5, 7}, float32, -0.9, 0.9}}},
      {"Acosh", {{{3, 5, 7}, float32, 1.1, 9}}},
      {"Pow", {{{3, 5, 7}, float32, 0.1, 3}, {{7}}}},
      {"Mod BitwiseAnd BitwiseOr BitwiseXor", {{{5, 7}, int32, -99, 99}, {{7}, int32, 1, 9}}},
      {"BitwiseNot", {{{5, 7}, int32, -99, 99}}},
      {"BitShift", {{{5, 7}, uint8, 0, 256}, {{7}, uint8, 0, 8}}, {{"direction", Text("LEFT")}}},
      {"And Or Xor", {mask, mask}},
      {"Not NonZero", {mask}},
      {"Where", {mask, x, {{7}}}},
      {"Sum Min Max Mean Clip", {x, {{}}, {{}}}},
      {"Cast BitCast", {x}, {{"to", Index{6}}}},
      {"CastLike", {x, {{1}, int8}}},
      {"Dropout", {x, {{}, float32, 0.5, 0.5}, {{}, boolean, 1, 1}}, {{"seed", Index{1}}}, 2},
      {"RandomUniform RandomNormal", {}, {{"shape", Shape{5, 7}}, {"seed", 1.0F}}},
      {"RandomUniformLike RandomNormalLike Bernoulli", {x}, {{"seed", 1.0F}}},
      {"Multinomial", {{{5, 7}}}, {{"seed", 1.0F}, {"sample_size", Index{4}}}},

      {"ConstantOfShape", {ints({90, 90})}},
      {"Range", {number(3), number(20003), number(2)}},
      {"EyeLike", {{{90, 91}}}},
      {"Reshape", {x, ints({15, -1})}},
      {"Unsqueeze", {x, ints({1})}},
      {"Expand Tile", {{{3, 1}}, ints({3, 4})}},
      {"Slice", {x, ints({1, -1}), ints({3, 0}), ints({1, 2}), ints({1, -2})}},
      {"Split", {x, ints({1, 2})}, {}, 2},
      {"Concat", {x, x}, {{"axis", Index{1}}}},
      {"Pad", {x, ints({0, 1, 2, 0, 2, -1})}},
      {"CenterCropPad", {x, ints({2, 8, 4})}},
      {"ReverseSequence", {x, {{5}, int64, 1, 4}}},
      {"DepthToSpace SpaceToDepth", {{{1, 8, 4, 6}}}, {{"blocksize", Index{2}}}},
      {"Gather GatherElements", {x, picks}, {{"axis", Index{1}}}},
      {"GatherND", {x, {{4, 2}, int64, -3, 3}}},
      {"Scatter ScatterElements", {x, picks, {picks.shape}}, {{"axis", Index{1}}}},
      {"ScatterND", {x, {{9, 2}, int64, -3, 3}, {{9, 7}}}, {{"reduction", Text("add")}}},
      {"TensorScatter", {x, {{3, 2, 7}}, {{3}, int64, 0, 4}}},
      {"OneHot", {picks, number(5), {{2}}}},
      {"Compress", {x, {{5}, boolean, 0, 2}}, {{"axis", Index{1}}}},
      {"Unique", {{{5, 7}, int32, 0, 20}}, {}, 4},
      {"TopK", {x, ints({3})}, {}, 2},
      {"CumSum CumProd", {x, number(1)}},
      {"NonMaxSuppression", {{{1, 40, 4}}, {{1, 2, 40}}, ints({9}), {{1}, float32, 0.3, 0.3}}},

      {"MatMul", {x, {{7, 9}}}},
      {"Gemm", {{{5, 7}}, {{9, 7}}, {{9}}}, {{"transB", Index{1}}}},
      {"Einsum", {x, {{3, 9, 7}}}, {{"equation", Text("bij,bkj->bki")}}},
      {"Det", {{{3, 4, 4}}}},
      {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
       {x, {{3, 7}, int64, 0, 5}, {{5}, float32, 0.5, 2}}},
      {"DFT", {{{3, 12, 2}}}, {{"axis", Index{1}}}},
      {"HannWindow HammingWindow BlackmanWindow", {number(9000)}},
      {"MelWeightMatrix", {number(40), number(512), number(16000), number(20), number(8000)}},
      {"STFT", {{{1, 40, 1}}, number(4), {{16}}}},
      {"Conv ConvTranspose",
       {image, {{4, 4, 3, 3}}, channels},
       {{"strides", Shape{2, 2}}, {"pads", Shape{1, 1, 1, 1}}}},
      {"DeformConv", {image, {{4, 4, 2, 2}}, {{2, 8, 4, 5}}, channels, {{2, 4, 4, 5}}}},
      {"CausalConvWithState", {{{2, 4, 6}}, {{4, 1, 3}}, channels, {{2, 4, 2}}}, {}, 2},
      {"Col2Im", {{{2, 12, 20}}, ints({5, 6}), ints({2, 2})}},
      {"MaxUnpool",
       {{{1, 1, 2, 3}}, {{1, 1, 2, 3}, int64, 0, 24}},
       {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}}},
      {"RoiAlign",
       {image, {{3, 4}, float32, 0, 6}, {{3}, int64, 0, 2}},
       {{"output_height", Index{2}}, {"output_width", Index{3}}}},
      {"MaxRoiPool",
       {image, {{3, 5}, float32, 0, 2}},
       {{"pooled_shape", Shape{2, 2}}, {"spatial_scale", 2.F}}},
      {"AffineGrid", {{{2, 2, 3}}, ints({2, 4, 5, 6})}},
      {"MaxPool", {image}, {{"kernel_shape", Shape{2, 3}}}, 2},
      {"AveragePool LpPool", {image}, {{"kernel_shape", Shape{2, 3}}}},
      {"Resize", {image, none, none, ints({2, 4, 8, 4})}, {{"mode", Text("linear")}}},
      {"Upsample", {image, {{4}, float32, 2, 2}}},
      {"GridSample", {image, {{2, 3, 3, 2}, float32, -1.1, 1.1}}},
      {"LayerNormalization RMSNormalization", {x, {{7}}}},
      {"InstanceNormalization", {image, channels, channels}},
      {"GroupNormalization", {image, channels, channels}, {{"num_groups", Index{2}}}},
      {"BatchNormalization", {image, channels, channels, channels, channels}},
      {"MeanVarianceNormalization", {image}},
      {"LRN", {image}, {{"size", Index{3}}}},
      {"Attention", {image, image, image}, {{"is_causal", Index{1}}}},
      {"SimplifiedLayerNormalization", {image, {{6}}}},
      {"RotaryEmbedding", {image, {{2, 5, 3}}, {{2, 5, 3}}}},
      recurrent("RNN", 1, 2),
      recurrent("GRU", 3, 2),
      recurrent("LSTM", 4, 3),

      {"QuantizeLinear", {x, scale, zero_point}},
      {"DequantizeLinear", {bytes({5, 7}), scale, zero_point}},
      {"DynamicQuantizeLinear", {x}, {}, 3},
      {"MatMulInteger", {bytes({5, 7}), bytes({7, 9}), zero_point, zero_point}},
      {"ConvInteger", {bytes(image.shape), bytes({3, 4, 2, 2}), zero_point, zero_point}},
      {"QLinearMatMul",
       {bytes({5, 7}), scale, zero_point, bytes({7, 9}), scale, zero_point, scale, zero_point}},
      {"QLinearConv",
       {bytes(image.shape), scale, zero_point, bytes({3, 4, 2, 2}), scale, zero_point, scale, zero_point}},

      {"If",
       {{{}, boolean, 0, 2}, x},
       {{"then_branch", body("Neg", 1, {}, 1, 1)}, {"else_branch", body("Abs", 1, {}, 1, 1)}}},
      {"Loop", {number(3), none, x}, {{"body", body("Sigmoid", 3, 1, 3, 0)}}},
      {"Scan", {x, {{4, 7}}}, {{"body", body("Sigmoid", 2, 0, 2, 0)}, {"num_scan_inputs", Index{1}}}, 2},
      {"SequenceMap", {list}, {{"body", body("Sigmoid", 1, {}, 1, 0)}}},
      {"Optional OptionalHasElement", {x}},
      {"SequenceLength SequenceErase", {list}},
      {"SequenceAt", {list, number(-1)}},
      {"SequenceInsert", {list, x}},
      {"ConcatFromSequence", {list}, {{"axis", Index{1}}}},
  };
}

/// A kind with no row takes as many float tensors as it requires.
Row row_of(std::string_view kind) {
  static const std::map<std::string_view, std::vector<Row>> families{{"", make_rows()},
                                                                     {"onednn.", onednn_rows()},
                                                                     {"com.microsoft.", microsoft_rows()},
                                                                     {"tflite.", tflite_rows()},
                                                                     {"mediapipe.", mediapipe_rows()}};
  const auto spaced = [](std::string_view text) { return std::string(1, ' ').append(text) + ' '; };
  const std::string_view name = kind.substr(kind.rfind('.') + 1);
  const auto family = families.find(kind.substr(0, kind.size() - name.size()));
  for (const Row& row : family == families.end() ? std::span<const Row>() : family->second) {
    if (spaced(row.kinds).find(spaced(name)) != std::string::npos) return row;
  }
  return {kind, std::vector(find_op(kind).required_inputs, Operand{{3, 5, 7}})};
}

}  // namespace

Tensor random_tensor(const Operand& operand, std::mt19937& random) {
  const Index count = element_count(operand.shape);
  std::vector<std::byte> stored(bytes_for(compute_type(operand.type), count));
  for (Index i = 0; i < count; ++i) {
    const double real = operand.low + (operand.high - operand.low) * std::ldexp(random(), -32);
    put_number(stored.data(), compute_type(operand.type), i,
               is_float(operand.type) ? real : std::floor(real));
  }
  return tensor_of(Datum::of(make_constant(operand.type, compute_type(operand.type), operand.shape,
                                           std::move(stored))))
      .quantized(operand.quantization);
}

OpSample sample_of(std::string_view kind, std::uint32_t seed) {
  if (std::optional<OpSample> sample = layer_sample(kind, seed)) return std::move(*sample);
  return sample_of(kind, row_of(kind), seed);
}

OpSample sample_of(std::string_view kind, const Row& row, std::uint32_t seed) {
  std::mt19937 random(seed);
  OpSample sample;
  Model& model = sample.model;
  Node node{std::string(kind), row.attributes, "sample"};
  node.implicit_inputs = kind == "If" ? 1 : 0;
  for (const Operand& operand : row.operands) {
    if (operand.role == Operand::weights) {
      const SharedBytes data = datum_of(random_tensor(operand, random)).downloaded().constant->data;
      node.inputs.push_back(
          model.add_value(make_weight(operand.type, writable_form(operand.type), operand.shape, data)));
      continue;
    }
    if (operand.role == Operand::absent || operand.role == Operand::constant) {
      node.inputs.push_back(operand.role == Operand::absent
                                ? no_value
                                : model.add_value(make_constant(operand.shape, operand.values)));
      continue;
    }
    const bool is_sequence = operand.role == Operand::sequence;
    const std::string& name =
        model.inputs.emplace_back(std::to_string(node.inputs.size()), operand.type, std::nullopt, is_sequence)
            .name;
    const Tensor tensor = random_tensor(operand, random);
    sample.inputs.emplace(
        name, is_sequence ? Data(std::vector{tensor, random_tensor(operand, random)}) : Data(tensor));
    node.inputs.push_back(model.input_values.emplace_back(model.add_value()));
  }
  for (std::size_t i = 0; i < row.outputs; ++i) {
    model.outputs.push_back({std::to_string(i)});
    node.outputs.push_back(model.output_values.emplace_back(model.add_value()));
  }
  if (row.result) node.results = {{*row.result}};
  check_node(node);
  model.nodes.push_back(std::move(node));
  return sample;
}

}  // namespace anygpu::detail::conform

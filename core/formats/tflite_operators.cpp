#include <algorithm>

#include "formats/reading.hpp"
#include "formats/tflite_custom.hpp"
#include "formats/tflite_reader.hpp"

namespace anygpu::detail::tflite {
namespace {

constexpr std::size_t max_tensors_and_ops = 4 * max_nodes;

Shape reordered(const Shape& inputs, std::span<const int> order) {
  Shape picked = order.empty() ? inputs : Shape{};
  for (const int position : order)
    picked.push_back(position >= 0 && position < std::ssize(inputs) ? inputs[position] : no_tensor);
  return picked;
}

/// The positions of a recurrent node's state among its inputs. Their next values follow its first output.
Shape state_inputs_of(std::string_view kind) {
  if (kind == "tflite.Lstm") return {1, 2};
  return kind == "tflite.Rnn" || kind == "tflite.Svdf" ? Shape{1} : Shape{};
}

/// Where a bidirectional op keeps the inputs of each direction's node, and those that only TensorFlow 1 fed.
struct Directions {
  std::array<std::vector<int>, 2> inputs;
  std::size_t auxiliary_input;
};

Directions directions_of(BuiltinOperator code) {
  if (code == BuiltinOperator::BIDIRECTIONAL_SEQUENCE_RNN) return {{{{0, 4, 1, 2, 3}, {0, 8, 5, 6, 7}}}, 9};
  constexpr int weights = 17;
  Directions found{{{{0, 35, 36}, {0, 37, 38}}}, 39};
  for (int i = 1; i <= weights; ++i) {
    found.inputs[0].push_back(i);
    found.inputs[1].push_back(weights + i);
  }
  return found;
}

}  // namespace

Reader::Reader(File& file, Index graph, Body& body, int depth, bool initializes)
    : file_(file),
      number_(graph),
      graph_(listed(file.graphs, graph, "subgraph")),
      body_(body),
      model_(body.model),
      depth_(depth),
      initializes_(initializes) {
  const std::vector<FlatTable> tensors = graph_.tables(SubGraph::tensors);
  file.items_read += 1 + tensors.size() + graph_.tables(SubGraph::operators).size();
  if (depth > max_nesting)
    fail<UnsupportedError>("the model is nested too deeply: subgraphs may be nested at most {} deep",
                           max_nesting);
  if (file.items_read > max_tensors_and_ops) {
    fail<UnsupportedError>(
        "the model is too large: it may have at most {} tensors and ops, counting a subgraph each time "
        "that it is called",
        max_tensors_and_ops);
  }
  for (const FlatTable& table : tensors) tensors_.emplace_back(table, file.buffers);
  for (TfliteTensor& tensor : tensors_) {
    tensor.apply_blocks(tensors[values_.size()], tensors_);
    if (tensor.name.empty()) tensor.name = std::to_string(values_.size());
    values_.push_back(tensor.constant || tensor.refusal ? model_.add_value(tensor.constant) : no_value);
  }
}

const TfliteTensor& Reader::tensor(Index id) const { return listed(tensors_, id, "tensor"); }

void Reader::note_type_of(Index id) {
  if (const TfliteTensor& declared = tensor(id); declared.refusal)
    file_.shortcomings.try_emplace(*declared.refusal, fmt::format("tensor '{}'", declared.name));
}

ValueId Reader::value_of(Index id) {
  note_type_of(id);
  const TfliteTensor& declared = tensor(id);
  if (values_[id] != no_value) return values_[id];
  if (declared.is_variable) return read_variable(variable_in(id));
  if (element_count(declared.shape) != 0) fail_undefined_tensor(declared.name);
  return values_[id] = model_.add_value(make_weight(declared.encoding.type, declared.shape, {}));
}

ValueId Reader::add_node(Node node) {
  const ValueId result = node.outputs.emplace_back(model_.add_value());
  model_.nodes.push_back(std::move(node));
  return result;
}

void Reader::read_operator(const FlatTable& op) {
  const FlatTable& code =
      listed(file_.operator_codes, op.get<std::uint32_t>(Operator::opcode_index), "operator code");
  const Shape inputs = op.integers(Operator::inputs);
  const Shape outputs = op.integers(Operator::outputs);
  Node node = unknown_op(operator_name(code));
  node.name = outputs.empty() ? node.spelling : tensor(outputs[0]).name;
  const std::string label = node.label();
  try {
    const BuiltinOperator builtin = builtin_of(code);
    if (read_call_or_variable(node, builtin, op)) return;
    if (const Builtin* row = find_builtin(code)) return read_builtin(std::move(node), *row, op);
    const bool takes_parts = builtin == BuiltinOperator::REAL || builtin == BuiltinOperator::IMAG ||
                             builtin == BuiltinOperator::COMPLEX_ABS;
    if (takes_parts) return read_complex(std::move(node), builtin, inputs, outputs);
    const int version = code.get<std::int32_t>(OperatorCode::version, 1);
    if (std::optional<Node> custom =
            read_custom_op(node.spelling, version, op.text(Operator::custom_options))) {
      custom->name = node.name;
      node = std::move(*custom);
    }
    connect(node, node.kind.starts_with("mediapipe.") ? Builtin::refuses : Builtin::computes, inputs,
            outputs);
    finish(std::move(node), inputs, outputs);
  } catch (const Error&) {
    rethrow_within(label);
  }
}

void Reader::read_builtin(Node node, const Builtin& builtin, const FlatTable& op) {
  const FlatTable options =
      op.table(builtin.code < BuiltinOperator::STABLEHLO_LOGISTIC ? Operator::builtin_options
                                                                  : Operator::builtin_options_2);
  Shape inputs = op.integers(Operator::inputs);
  const Shape outputs = op.integers(Operator::outputs);
  if (builtin.code == BuiltinOperator::LSTM &&
      options.get<LSTMKernelType>(LSTMOptions::kernel_type) == LSTMKernelType::BASIC) {
    node.kind = "tflite.BasicLstm";
  } else {
    node.kind = builtin.kind;
    node.attributes = read_options(builtin, options);
    inputs = reordered(inputs, builtin.input_order);
  }
  if (node.attributes.contains("merges"))
    return read_both_directions(std::move(node), builtin, inputs, outputs);
  const bool moves_complex =
      builtin.quantized == Builtin::moves && outputs.size() == 1 && tensor(outputs[0]).is_complex &&
      std::ranges::any_of(inputs, [&](Index id) { return imaginary_parts_.contains(id); });
  if (moves_complex || builtin.code == BuiltinOperator::RFFT2D)
    return read_complex(std::move(node), builtin.code, inputs, outputs);
  connect(node, builtin.quantized, inputs, outputs);
  adjust(node, builtin.code, op, options);
  finish(std::move(node), inputs, outputs);
}

void Reader::read_both_directions(Node node, const Builtin& builtin, const Shape& inputs,
                                  const Shape& outputs) {
  const bool merges = node.required<Index>("merges") != 0;
  node.attributes.erase("merges");
  if (outputs.size() != (merges ? 1 : 2)) fail_damaged("the op has {} outputs", outputs.size());
  const auto [orders, auxiliary] = directions_of(builtin.code);
  const auto is_given = [&](std::size_t position) {
    return position < inputs.size() && inputs[position] != no_tensor &&
           element_count(tensor(inputs[position]).shape) > 0;
  };
  if (is_given(auxiliary + 1) || is_given(auxiliary + 2))
    file_.shortcomings.try_emplace("weights for an auxiliary input are unsupported", node.label());
  Node both{
      .kind = "Concat", .attributes = {{"axis", Index{-1}}}, .name = node.name, .spelling = node.spelling};
  for (std::size_t direction = 0; direction < 2; ++direction) {
    Shape own = reordered(inputs, orders[direction]);
    if (direction == 1 && is_given(auxiliary)) own[0] = inputs[auxiliary];
    const Index output = outputs[merges ? 0 : direction];
    Node half = node;
    half.attributes["backwards"] = static_cast<Index>(direction);
    connect(half, builtin.quantized, own, {output});
    finish(std::move(half), own, {output});
    both.inputs.push_back(values_[output]);
  }
  if (merges) values_[outputs[0]] = add_node(std::move(both));
}

/// A complex tensor is a pair of real ones.
void Reader::read_complex(Node node, BuiltinOperator code, const Shape& inputs, const Shape& outputs) {
  if (inputs.empty() || outputs.size() != 1)
    fail_damaged("the op has {} inputs and {} outputs", inputs.size(), outputs.size());
  const Index output = outputs[0];
  tensor(output);
  const auto with_part = [&](bool is_imaginary) {
    Node part = node;
    for (const Index id : inputs) {
      const auto imaginary = imaginary_parts_.find(id);
      part.inputs.push_back(id == no_tensor                       ? no_value
                            : imaginary == imaginary_parts_.end() ? value_of(id)
                            : is_imaginary                        ? imaginary->second
                                                                  : values_[id]);
    }
    return part;
  };
  Node real = with_part(false);
  const ValueId imaginary = with_part(true).inputs[0];
  if (code == BuiltinOperator::RFFT2D) {
    real.outputs = {values_[output] = model_.add_value()};
    imaginary_parts_[output] = add_node(std::move(real));
  } else if (tensor(output).is_complex) {
    imaginary_parts_[output] = add_node(with_part(true));
    values_[output] = add_node(std::move(real));
  } else if (code == BuiltinOperator::COMPLEX_ABS) {
    real.kind = "tflite.ComplexAbs";
    real.inputs.push_back(imaginary);
    values_[output] = add_node(std::move(real));
  } else {
    values_[output] = code == BuiltinOperator::REAL ? real.inputs[0] : imaginary;
  }
}

void Reader::connect(Node& node, Builtin::Quantized quantized, const Shape& inputs, const Shape& outputs) {
  const auto encoding_of = [&](Index id) {
    note_type_of(id);
    const Encoding& declared = tensor(id).encoding;
    if (declared.is_quantized() && quantized == Builtin::refuses) {
      file_.shortcomings.try_emplace(
          fmt::format(
              "quantised tensors are unsupported for this op; leave {} in float when converting the model",
              node.spelling),
          node.label());
    }
    return quantized == Builtin::computes ? declared : Encoding{declared.type};
  };
  for (const Index id : inputs) {
    node.inputs.push_back(id == no_tensor ? no_value : value_of(id));
    node.quantizations.push_back(id == no_tensor ? Quantization{} : encoding_of(id).quantization);
  }
  for (const Index id : outputs) node.results.push_back(encoding_of(id));
}

void Reader::finish(Node node, const Shape& inputs, const Shape& outputs) {
  for (const Index id : outputs) values_[id] = node.outputs.emplace_back(model_.add_value());
  const auto keep = [&](Index position, ValueId next) {
    const Index id = position < std::ssize(inputs) ? inputs[position] : no_tensor;
    if (id == no_tensor || !tensor(id).is_variable) return;
    if (values_[id] == no_value) return assign_variable(variable_in(id), next);
    values_[id] = next;  // The caller feeds it, and may take it as an output too.
  };
  for (const Index position : state_inputs_of(node.kind)) {
    if (outputs.size() != 1) fail_damaged("the op has {} outputs", outputs.size());
    keep(position, node.outputs.emplace_back(model_.add_value()));
  }
  if (node.kind == "tflite.BasicLstm" && outputs.size() >= 2) {
    keep(1, node.outputs[0]);
    keep(4, node.outputs[1]);
  }
  model_.nodes.push_back(std::move(node));
}

/// Does what a row in the table of builtins cannot express.
void Reader::adjust(Node& node, BuiltinOperator code, const FlatTable& op, const FlatTable& options) {
  switch (code) {
    case BuiltinOperator::AVERAGE_POOL_2D:
    case BuiltinOperator::L2_POOL_2D:
    case BuiltinOperator::MAX_POOL_2D:
    case BuiltinOperator::PAD:
    case BuiltinOperator::PADV2:
    case BuiltinOperator::SPACE_TO_BATCH_ND:
      // TFLite never rescales here, even if the input's scale differs from the result's. It uses the
      // result's only to pad with zeros or to apply an activation.
      if (!node.inputs.empty() && !node.results.empty()) node.quantizations[0] = node.results[0].quantization;
      break;
    case BuiltinOperator::RESHAPE:
      // If the second input is not a vector, the shape in the options applies.
      if (const Shape inputs = op.integers(Operator::inputs);
          inputs.size() == 2 && inputs[1] != no_tensor && tensor(inputs[1]).shape.size() != 1)
        node.inputs.pop_back();
      break;
    case BuiltinOperator::RANDOM_UNIFORM:
    case BuiltinOperator::RANDOM_STANDARD_NORMAL:
    case BuiltinOperator::MULTINOMIAL: {
      const std::array seeds{options.get<Index>(RandomOptions::seed),
                             options.get<Index>(RandomOptions::seed2)};
      if (seeds != std::array<Index, 2>{})
        node.attributes["seed"] = static_cast<float>(digest_of(std::as_bytes(std::span(seeds))).low >> 40);
      break;
    }
    case BuiltinOperator::STABLEHLO_REDUCE_WINDOW:
      node.attributes["combine"] =
          combining_function(options.get<std::int32_t>(StablehloReduceWindowOptions::body_subgraph_index));
      break;
    case BuiltinOperator::STABLEHLO_SCATTER:
      node.attributes["combine"] = combining_function(
          options.get<std::int32_t>(StablehloScatterOptions::update_computation_subgraph_index));
      break;
    default: break;
  }
  if (node.kind != "tflite.Lstm") return;
  std::vector<float> scales;
  for (const Index id : op.integers(Operator::intermediates)) {
    const Encoding& encoding = tensor(id).encoding;
    scales.push_back(encoding.is_quantized() ? encoding.scale() : 0);
    node.attributes["hidden_zero_point"] = Index{encoding.is_quantized() ? encoding.zero_point() : 0};
  }
  node.attributes["inner_scales"] = scales;
}

}  // namespace anygpu::detail::tflite

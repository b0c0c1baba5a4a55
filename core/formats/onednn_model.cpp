#include "formats/onednn_model.hpp"

#include <algorithm>
#include <set>

#include "formats/reading.hpp"
#include "ir/layout.hpp"

namespace anygpu::detail {
namespace {

using dnn::LogicalTensor;

std::string name_of(const dnn::Op& op) { return op.name.empty() ? std::to_string(op.id) : op.name; }

/// Sorts the ops so that each follows those that write its inputs, keeping the given order where it can.
std::vector<dnn::Op> sorted(std::vector<dnn::Op> ops) {
  std::map<Index, std::size_t> writers;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    for (const LogicalTensor& output : ops[i].outputs) {
      if (!writers.emplace(output.id, i).second)
        fail<ModelError>(
            "{}: tensor {} in its 'outputs' is written twice, but each output needs an id of its own",
            label_of(ops[i]), output.id);
    }
  }
  std::vector<std::vector<std::size_t>> readers(ops.size());
  std::vector<std::set<std::size_t>> awaited(ops.size());
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < ops.size(); ++i) {
    for (const LogicalTensor& input : ops[i].inputs) {
      if (writers.contains(input.id) && awaited[i].insert(writers[input.id]).second)
        readers[writers[input.id]].push_back(i);
    }
    if (awaited[i].empty()) ready.insert(i);
  }
  std::vector<dnn::Op> order;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    order.push_back(std::move(ops[next]));
    for (const std::size_t reader : readers[next]) {
      if (awaited[reader].erase(next); awaited[reader].empty()) ready.insert(reader);
    }
  }
  if (order.size() == ops.size()) return order;

  // Going back far enough from any op that still waits ends on the cycle itself.
  std::size_t at =
      std::ranges::find_if_not(awaited, [](const auto& set) { return set.empty(); }) - awaited.begin();
  for (std::size_t step = 0; step < ops.size(); ++step) at = *awaited[at].begin();
  const auto closing = std::ranges::find_if(ops[at].inputs, [&](const LogicalTensor& input) {
    return writers.contains(input.id) && writers[input.id] == *awaited[at].begin();
  });
  fail<ModelError>("{}: the graph has a cycle: tensor {} in its 'inputs' depends on its own outputs",
                   label_of(ops[at]), closing->id);
}

/// Checks the strides, and drops them if they are row-major.
void normalize(LogicalTensor& tensor) {
  if (!tensor.shape || tensor.strides.empty()) return;
  const Shape& shape = *tensor.shape;
  if (tensor.strides.size() != shape.size()) {
    fail<ModelError>("expected a 'stride' for each axis of tensor {}'s shape {}, found {}", tensor.id,
                     describe(shape), describe(tensor.strides));
  }
  if (std::ranges::min(shape) < 0) return;
  const Layout dense = Layout::row_major(shape);
  const auto is_dense = [&](Index axis) {
    return shape[axis] <= 1 || tensor.strides[axis] == dense.strides[axis];
  };
  if (std::ranges::all_of(all_axes(dense.rank()), is_dense)) tensor.strides.clear();
}

Port port_of(const LogicalTensor& tensor, bool as_memory) {
  Port port{std::to_string(tensor.id), tensor.type};
  if (!tensor.shape || (as_memory && !tensor.strides.empty())) return port;
  std::vector<Dimension>& shape = port.shape.emplace();
  for (const Index size : *tensor.shape) shape.push_back(size < 0 ? Dimension() : Dimension(size));
  return port;
}

Node node_of(const dnn::Op& op) {
  Node node{.kind = "onednn." + op.kind, .name = name_of(op), .spelling = op.kind};
  if (op.kind == "BiasAddBackprop") node.kind = "onednn.BiasAddBackward";
  for (const auto& [name, attribute] : op.attributes) {
    node.attributes[name] = std::visit(
        []<class T>(const T& value) {
          return Attribute(std::conditional_t<std::is_same_v<T, bool>, Index, T>(value));
        },
        attribute);
  }
  for (const LogicalTensor& output : op.outputs) {
    node.results.push_back({output.type.value_or(DataType::float32)});
    node.result_shapes.push_back(output.shape);
  }
  if (op.kind == "Reorder" && !op.outputs.empty()) node.attributes["strides"] = op.outputs[0].strides;
  return node;
}

}  // namespace

std::string label_of(const dnn::Op& op) { return fmt::format("node '{}' ({})", name_of(op), op.kind); }

std::vector<dnn::Op> resolved(std::vector<dnn::Op> ops) {
  ops = sorted(std::move(ops));
  std::map<Index, LogicalTensor> known;
  std::set<Index> written;
  for (dnn::Op& op : ops) {
    try {
      for (LogicalTensor& input : op.inputs) {
        normalize(input);
        const LogicalTensor& first = known.try_emplace(input.id, input).first->second;
        if (!first.type)
          fail<ModelError>("the input tensor {} needs a 'dtype', since no op computes it", input.id);
        if (!written.contains(input.id) && input.shape && first.shape && input.shape != first.shape) {
          fail<ModelError>("expected the 'shape' {} for tensor {}, as before, found {}",
                           describe(*first.shape), input.id, describe(*input.shape));
        }
        if (input.type && input.type != first.type) {
          fail<ModelError>("expected the 'dtype' {} for tensor {}, as before, found {}", name_of(*first.type),
                           input.id, name_of(*input.type));
        }
        input = first;
      }
      for (LogicalTensor& output : op.outputs) {
        normalize(output);
        if (!output.type) output.type = op.inputs.empty() ? DataType::float32 : op.inputs[0].type;
        known[output.id] = output;
        written.insert(output.id);
      }
    } catch (const Error&) {
      rethrow_within(label_of(op));
    }
  }
  return ops;
}

std::vector<LogicalTensor> inputs_of(const std::vector<dnn::Op>& ops) {
  std::set<Index> seen;
  std::vector<LogicalTensor> inputs;
  for (const dnn::Op& op : ops) {
    std::ranges::copy_if(op.inputs, std::back_inserter(inputs),
                         [&](const LogicalTensor& input) { return seen.insert(input.id).second; });
    for (const LogicalTensor& output : op.outputs) seen.insert(output.id);
  }
  return inputs;
}

Model onednn_model(const std::vector<dnn::Op>& ops, const std::vector<LogicalTensor>& outputs,
                   bool as_memory) {
  Model model;
  std::map<Index, ValueId> values;
  const auto converted = [&](const char* kind, const LogicalTensor& tensor, ValueId value) {
    if (!as_memory || tensor.strides.empty()) return value;
    model.nodes.push_back({kind,
                           {{"shape", tensor.shape.value_or(Shape{})}, {"strides", tensor.strides}},
                           std::to_string(tensor.id),
                           newest_opset,
                           {value},
                           {model.add_value()}});
    return model.nodes.back().outputs[0];
  };
  for (const LogicalTensor& input : inputs_of(ops)) {
    model.inputs.push_back(port_of(input, as_memory));
    values[input.id] =
        converted("anygpu.FromMemory", input, model.input_values.emplace_back(model.add_value()));
  }
  for (const dnn::Op& op : ops) {
    Node node = node_of(op);
    for (const LogicalTensor& input : op.inputs) node.inputs.push_back(values.at(input.id));
    for (const LogicalTensor& output : op.outputs)
      node.outputs.push_back(values[output.id] = model.add_value());
    if (op.kind == "End" || op.kind == "Wildcard") node.outputs.push_back(no_value);
    model.nodes.push_back(std::move(node));
  }
  for (const LogicalTensor& output : outputs) {
    model.outputs.push_back(port_of(output, as_memory));
    model.output_values.push_back(converted("anygpu.ToMemory", output, values.at(output.id)));
  }
  return model;
}

Model onednn_model(std::vector<dnn::Op> ops) {
  ops = resolved(std::move(ops));
  std::set<Index> read;
  std::set<Index> ended;
  for (const dnn::Op& op : ops) {
    for (const LogicalTensor& input : op.inputs) (op.kind == "End" ? ended : read).insert(input.id);
  }
  std::vector<LogicalTensor> outputs;
  std::ranges::copy_if(inputs_of(ops), std::back_inserter(outputs),
                       [&](const LogicalTensor& input) { return ended.contains(input.id); });
  for (const dnn::Op& op : ops) {
    std::ranges::copy_if(op.outputs, std::back_inserter(outputs), [&](const LogicalTensor& output) {
      return ended.contains(output.id) || !read.contains(output.id);
    });
  }
  if (outputs.empty()) fail_without_outputs();
  return onednn_model(ops, outputs, false);
}

}  // namespace anygpu::detail

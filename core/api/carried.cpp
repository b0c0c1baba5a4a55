#include "api/carried.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

/// Of the ops that take a past: where its keys are among their inputs. Its values follow.
std::optional<std::size_t> past_keys_input(const Node& node) {
  if (node.kind == "Attention") return 4;
  if (node.kind == "com.microsoft.GroupQueryAttention") return 3;
  return node.kind == "com.microsoft.MultiHeadAttention" ? std::optional<std::size_t>(6) : std::nullopt;
}

/// The axis along which a node appends to `past`, if that gives `present`.
std::optional<Index> appended_axis(const Node& node, ValueId past, ValueId present, Index rank) {
  if (node.kind == "Concat" && node.inputs.size() == 2 && node.inputs[0] == past) {
    const Index axis = node.get<Index>("axis", rank);
    return axis >= -rank && axis < rank ? std::optional((axis + rank) % rank) : std::nullopt;
  }
  const auto output =
      static_cast<std::size_t>(std::ranges::find(node.outputs, present) - node.outputs.begin());
  const std::optional<std::size_t> keys = past_keys_input(node);
  const bool is_its_past =
      keys && output > 0 && *keys + output <= node.inputs.size() && node.inputs[*keys + output - 1] == past;
  return is_its_past && rank == 4 ? std::optional<Index>(2) : std::nullopt;
}

/// Where the graph does not show it, a cache's tokens are taken to lie along its first open axis after the
/// batch.
std::optional<Index> likely_token_axis(const Port& port, const std::vector<Dimension>& shape) {
  const auto is_called = [&](std::string_view word) { return port.name.find(word) != std::string::npos; };
  if (!is_called("past") && !is_called("cache")) return std::nullopt;
  for (Index axis = 1; axis < std::ssize(shape); ++axis) {
    if (!shape[axis].size) return axis;
  }
  return std::nullopt;
}

Carried carried_between(const Model& model, const std::vector<int>& producers, std::size_t input,
                        std::size_t output) {
  const Port& port = model.inputs[input];
  if (!port.shape || port.is_sequence) return {input, output};
  const ValueId present = model.output_values[output];
  const std::optional<Index> axis =
      producers[present] < 0 ? std::nullopt
                             : appended_axis(model.nodes[producers[present]], model.input_values[input],
                                             present, std::ssize(*port.shape));
  if (axis && !(*port.shape)[*axis].size) return {input, output, axis, true};
  return {input, output, likely_token_axis(port, *port.shape)};
}

std::vector<Carried> own_carried(const Model& model, const std::vector<int>& producers) {
  std::vector<Carried> all;
  for (std::size_t left = model.own_caches.size(); left > 0; --left)
    all.push_back(carried_between(model, producers, model.inputs.size() - left, model.outputs.size() - left));
  return all;
}

std::map<std::string_view, std::size_t> positions_of(const std::vector<Port>& ports, const Model& model) {
  std::map<std::string_view, std::size_t> positions;
  for (std::size_t i = 0; i + model.own_caches.size() < ports.size(); ++i)
    positions.emplace(ports[i].name, i);
  return positions;
}

}  // namespace

void expose_own_caches(Model& model) {
  for (const auto& [port, past, present, initial] : model.own_caches) {
    model.inputs.push_back(port);
    model.input_values.push_back(past);
    model.outputs.push_back(port);
    model.output_values.push_back(present);
  }
}

std::vector<Carried> usual_carried(const Model& model) {
  const std::vector<int> producers = model.producers();
  std::vector<Carried> all = own_carried(model, producers);
  auto inputs = positions_of(model.inputs, model);
  for (std::size_t output = 0; output < model.outputs.size(); ++output) {
    constexpr std::string_view present = "present";
    const std::string& name = model.outputs[output].name;
    if (!name.starts_with(present)) continue;
    const std::string ending = name.substr(present.size());
    auto input = inputs.extract("past_key_values" + ending);
    if (!input) input = inputs.extract("past" + ending);
    if (input) all.push_back(carried_between(model, producers, input.mapped(), output));
  }
  return all;
}

std::vector<Carried> named_carried(const Model& model, const std::map<std::string, std::string>& carry) {
  const std::vector<int> producers = model.producers();
  std::vector<Carried> all = own_carried(model, producers);
  const auto inputs = positions_of(model.inputs, model);
  const auto outputs = positions_of(model.outputs, model);
  for (const auto& [from, to] : carry) {
    if (!outputs.contains(from))
      fail<InputError>("`carry` maps outputs to inputs, and the model has no output named '{}'", from);
    if (!inputs.contains(to))
      fail<InputError>("`carry` maps outputs to inputs, and the model has no input named '{}'", to);
    if (std::ranges::count(all, inputs.at(to), &Carried::input) > 0)
      fail<InputError>("`carry` maps two outputs to the input '{}'", to);
    const Port& input = model.inputs[inputs.at(to)];
    const Port& output = model.outputs[outputs.at(from)];
    if (!input.shape || input.is_sequence)
      fail<UnsupportedError>(
          "the input '{}' cannot be carried, because it is no tensor with a declared shape", to);
    if (output.type && input.type != output.type)
      fail<InputError>("the output '{}' cannot be carried to the input '{}', which has another type", from,
                       to);
    all.push_back(carried_between(model, producers, inputs.at(to), outputs.at(from)));
  }
  return all;
}

Datum starting_value(const Model& model, const Carried& carried, const std::vector<Carried>& all,
                     const std::vector<RunValue>& arguments) {
  std::map<std::string_view, Index> symbols;
  std::optional<Index> batch;
  std::vector<bool> is_carried(arguments.size());
  for (const Carried& each : all) is_carried[each.input] = true;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto* fed = std::get_if<Datum>(&arguments[i]);
    if (is_carried[i] || !fed || fed->layout.rank() == 0) continue;
    if (!batch) batch = fed->layout.size(0);
    const auto& declared = model.inputs[i].shape;
    for (Index axis = 0; declared && axis < fed->layout.rank(); ++axis)
      symbols.emplace((*declared)[axis].name, fed->layout.size(axis));
  }
  symbols.erase("");
  const Port& port = model.inputs[carried.input];
  if (!port.shape)
    fail<UnsupportedError>("the input '{}' cannot be carried, because it declares no shape", port.name);
  Shape shape;
  for (const auto& [size, name] : *port.shape) {
    // An empty cache needs none of its other sizes.
    const Index unknown = carried.token_axis && !shape.empty() ? 0 : batch.value_or(1);
    shape.push_back(std::ssize(shape) == carried.token_axis
                        ? 0
                        : size.value_or(symbols.contains(name) ? symbols[name] : unknown));
  }
  const auto own = std::ranges::find(model.own_caches, model.input_values[carried.input], &OwnCache::past);
  if (own == model.own_caches.end() || !own->initial)
    return Datum::zeros(port.type.value_or(DataType::float32), shape);
  Datum initial = Datum::of(own->initial);
  initial.layout = initial.layout.broadcast_to(shape);
  return initial.in_buffer();
}

}  // namespace anygpu::detail

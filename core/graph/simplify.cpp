#include "graph/simplify.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace anygpu::detail {
namespace {

/// An Identity may pass on a sequence, which no lowering takes, so this runs even with optimisation off.
void bypass_identities(Model& model) {
  std::vector<ValueId> source(model.constants.size());
  std::iota(source.begin(), source.end(), 0);
  for (Node& node : model.nodes) {
    for (ValueId& input : node.inputs) input = input == no_value ? no_value : source[input];
    // PyTorch's older exporter starts each cache with a Concat of one part.
    const bool is_identity =
        node.kind == "Identity" || (node.kind == "Concat" && node.inputs.size() == 1 &&
                                    std::ranges::count(model.input_values, node.inputs[0]) > 0);
    if (is_identity && node.outputs[0] != no_value) source[node.outputs[0]] = node.inputs[0];
  }
  for (ValueId& output : model.output_values) output = source[output];
}

bool is_random(const Node& node) {
  return node.kind.starts_with("Random") || node.kind == "Bernoulli" || node.kind == "Multinomial" ||
         (node.kind == "Dropout" && node.inputs.size() >= 3);
}

void seed_own_nodes(Model& model) {
  for (Node& node : model.nodes) {
    if (!is_random(node)) continue;
    const Index fresh = std::random_device()() >> 8;
    node.attributes.try_emplace(
        "seed", node.kind == "Dropout" ? Attribute(fresh) : Attribute(static_cast<float>(fresh)));
  }
}

/// Gives every random op one more input, which is new in each run, so that it draws new numbers.
void add_nonce(Model& model) {
  ValueId nonce = no_value;
  for (Node& node : model.nodes) {
    if (!is_random(node)) continue;
    if (nonce == no_value) nonce = model.add_value();
    node.inputs.push_back(nonce);
    ++node.implicit_inputs;
  }
  if (nonce != no_value)
    model.nodes.insert(model.nodes.begin(), {.kind = std::string(nonce_kind), .outputs = {nonce}});
}

/// Subgraphs are shared between copies of a model, so each is changed in a copy of its own.
template <class Change>
void change_subgraphs(Model& model, Change change) {
  for (Node& node : model.nodes) {
    for (auto& [name, attribute] : node.attributes) {
      auto* body = std::get_if<Subgraph>(&attribute);
      if (!body) continue;
      auto copy = std::make_shared<Model>(*body->model);
      change(*copy);
      body->model = std::move(copy);
    }
  }
}

}  // namespace

void round_once(Model& model) {
  for (Node& node : model.nodes) node.single_rounding = true;
  change_subgraphs(model, round_once);
}

void seed_random_ops(Model& model) {
  seed_own_nodes(model);
  change_subgraphs(model, seed_random_ops);
}

Absorbed simplify(Model& model, bool optimize) {
  Absorbed absorbed;
  bypass_identities(model);
  model.remove_unused();
  if (optimize) {
    fold_batch_norms(model, absorbed);
    recognize_norms(model, absorbed);
    recognize_rotations(model, absorbed);
    keep_quantized(model);
    multiply_in_integers(model);
    extend_concats(model);
    bypass_identities(model);
    model.remove_unused();
  }
  seed_own_nodes(model);
  add_nonce(model);
  change_subgraphs(model, [&](Model& body) { simplify(body, optimize); });
  return absorbed;
}

}  // namespace anygpu::detail

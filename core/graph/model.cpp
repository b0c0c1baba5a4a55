#include "graph/model.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace anygpu::detail {

std::string Node::label() const { return fmt::format("node '{}' ({})", name, shown_kind()); }

void Node::fail_missing(std::string_view attribute) {
  fail<ModelError>("the required attribute '{}' is missing", attribute);
}

void Node::fail_attribute_type(std::string_view attribute, const Attribute& expected) const {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> names = {
      "a value that no supported op takes, such as a sparse tensor, a type or a list of tensors",
      "an integer",
      "a float",
      "a string",
      "a list of integers",
      "a list of floats",
      "a tensor",
      "a list of strings",
      "a graph"};
  fail<ModelError>("expected {} for the attribute '{}', found {}", names[expected.index()], attribute,
                   names[attributes.find(attribute)->second.index()]);
}

ValueId Model::add_value(ConstantPtr constant) {
  constants.push_back(std::move(constant));
  return static_cast<ValueId>(constants.size()) - 1;
}

std::vector<int> Model::use_counts() const {
  std::vector<int> counts(constants.size());
  for (const ValueId value : output_values) ++counts[value];
  for (const Node& node : nodes) {
    for (const ValueId value : node.inputs) {
      if (value != no_value) ++counts[value];
    }
  }
  return counts;
}

std::vector<std::size_t> Model::last_uses() const {
  std::vector<std::size_t> positions(constants.size());
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    for (const ValueId id : nodes[position].inputs) {
      if (id != no_value) positions[id] = position;
    }
  }
  for (const ValueId id : output_values) positions[id] = nodes.size();
  return positions;
}

std::vector<int> Model::producers() const {
  std::vector<int> positions(constants.size(), -1);
  for (int position = 0; position < std::ssize(nodes); ++position) {
    for (const ValueId value : nodes[position].outputs) {
      if (value != no_value) positions[value] = position;
    }
  }
  return positions;
}

void Model::remove_unused() {
  std::vector<int> uses = use_counts();
  std::vector<Node> kept;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    for (ValueId& value : node->outputs) {
      if (value != no_value && uses[value] == 0) value = no_value;
    }
    if (std::ranges::any_of(node->outputs, [](ValueId value) { return value != no_value; })) {
      kept.push_back(std::move(*node));
      continue;
    }
    for (const ValueId value : node->inputs) {
      if (value != no_value) --uses[value];
    }
  }
  nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  for (std::size_t value = 0; value < constants.size(); ++value) {
    if (uses[value] == 0) constants[value] = nullptr;
  }
}

}  // namespace anygpu::detail

#include "partitions.hpp"

#include <algorithm>
#include <map>

#include "excerpt.hpp"

namespace anygpu::ort {
namespace {

/// How one node hangs together with the others, which it names by their positions.
struct Links {
  std::vector<std::size_t> producers;
  std::vector<std::size_t> consumers;
  std::vector<std::size_t> sequence_consumers;
  bool returns_sequence = false;  ///< As an output of the graph.
  bool is_constant = true;        ///< It reads only weights, and what is made of them.
};

std::vector<Links> links_of(const std::vector<Ort::ConstNode>& nodes) {
  std::vector<Links> links(nodes.size());
  std::map<std::string, std::size_t> producers;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    for (const Ort::ConstValueInfo& input : inputs_of(nodes[node])) {
      const auto found = producers.find(input.GetName());
      links[node].is_constant &=
          found == producers.end() ? input.IsConstantInitializer() : links[found->second].is_constant;
      if (found == producers.end()) continue;
      links[node].producers.push_back(found->second);
      links[found->second].consumers.push_back(node);
      if (is_sequence(input)) links[found->second].sequence_consumers.push_back(node);
    }
    for (const Ort::ConstValueInfo& output : outputs_of(nodes[node])) {
      producers[output.GetName()] = node;
      links[node].returns_sequence |= output.IsGraphOutput() && is_sequence(output);
    }
  }
  return links;
}

/// The nodes of a stage that are not claimed run before those that are. A stage ends only where a path leaves
/// it through such a node, so no two could be merged without a cycle.
std::vector<int> stages_of(const std::vector<Links>& links, const std::vector<bool>& is_claimed) {
  std::vector<int> stages(links.size());
  for (std::size_t node = 0; node < links.size(); ++node) {
    for (const std::size_t producer : links[node].producers)
      stages[node] =
          std::max(stages[node], stages[producer] + (is_claimed[producer] && !is_claimed[node] ? 1 : 0));
  }
  // What is made of weights alone joins its first reader, for which it is then a constant.
  for (std::size_t node = links.size(); node-- > 0;) {
    if (!is_claimed[node] || !links[node].is_constant || links[node].consumers.empty()) continue;
    const auto latest_for = [&](std::size_t reader) { return stages[reader] - (is_claimed[reader] ? 0 : 1); };
    stages[node] = latest_for(std::ranges::min(links[node].consumers, {}, latest_for));
  }
  return stages;
}

/// ONNX Runtime lets a plug-in read a sequence, but not return one. False if none would have to.
bool leave_out_sequences(const std::vector<Links>& links, const std::vector<int>& stages,
                         std::vector<bool>& is_claimed) {
  bool has_changed = false;
  for (std::size_t node = links.size(); node-- > 0;) {
    const auto is_outside = [&](std::size_t reader) {
      return !is_claimed[reader] || stages[reader] != stages[node];
    };
    if (is_claimed[node] &&
        (links[node].returns_sequence || std::ranges::any_of(links[node].sequence_consumers, is_outside))) {
      is_claimed[node] = false;
      has_changed = true;
    }
  }
  return has_changed;
}

}  // namespace

std::vector<std::vector<const OrtNode*>> partitions_of(const std::vector<Ort::ConstNode>& nodes,
                                                       std::vector<bool> is_claimed) {
  const std::vector<Links> links = links_of(nodes);
  std::vector<int> stages = stages_of(links, is_claimed);
  while (leave_out_sequences(links, stages, is_claimed)) stages = stages_of(links, is_claimed);

  std::map<int, std::vector<const OrtNode*>> by_stage;
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (is_claimed[node]) by_stage[stages[node]].push_back(nodes[node]);
  }
  std::vector<std::vector<const OrtNode*>> partitions;
  partitions.reserve(by_stage.size());
  for (auto& [stage, members] : by_stage) partitions.push_back(std::move(members));
  return partitions;
}

}  // namespace anygpu::ort

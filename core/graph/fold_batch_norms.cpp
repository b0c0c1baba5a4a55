#include <algorithm>
#include <cmath>

#include "graph/simplify.hpp"

namespace anygpu::detail {
namespace {

/// BatchNormalization's inputs from the second on.
enum Statistic : std::uint8_t { norm_scale, norm_bias, norm_mean, norm_variance, statistic_count };

/// The node's inputs from the second on, if all are float32 constants with one row for each channel.
std::vector<ConstantPtr> parameters_of(const Model& model, const Node& node) {
  std::vector<ConstantPtr> parameters;
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == no_value) continue;
    const ConstantPtr& constant = model.constants[node.inputs[i]];
    if (!constant || constant->type != DataType::float32 || constant->shape.empty()) return {};
    parameters.push_back(constant);
  }
  return parameters;
}

bool fold(Model& model, Node& conv, const Node& norm) {
  const std::vector<ConstantPtr> filter = parameters_of(model, conv);
  const std::vector<ConstantPtr> statistics = parameters_of(model, norm);
  if (filter.empty() || statistics.size() != statistic_count) return false;
  const Constant& weights = *filter[0];
  if (weights.blocks || element_count(weights.shape) == 0) return false;
  const Index channels = weights.shape[0];
  const auto per_channel = [&](const ConstantPtr& constant) { return constant->shape == Shape{channels}; };
  if (!std::ranges::all_of(statistics, per_channel) ||
      !std::all_of(filter.begin() + 1, filter.end(), per_channel)) {
    return false;
  }

  const double epsilon = norm.get("epsilon", 1e-5F);
  std::vector<double> scales(channels);
  std::vector<float> bias(channels);
  for (Index channel = 0; channel < channels; ++channel) {
    const auto statistic = [&](Statistic which) { return statistics[which]->at<double>(channel); };
    const double scale = statistic(norm_scale) / std::sqrt(statistic(norm_variance) + epsilon);
    const double old_bias = filter.size() > 1 ? filter[1]->at<double>(channel) : 0;
    bias[channel] = static_cast<float>((old_bias - statistic(norm_mean)) * scale + statistic(norm_bias));
    scales[channel] = scale;
  }
  // The blocked form is scaled at upload, so no scaled copy stays in memory.
  const Blocks scaled{.codes = filter[0],
                      .length = channels,
                      .inner = element_count(weights.shape) / channels,
                      .scales = {make_constant({channels}, scales), {0, 1, 0}}};
  conv.inputs = {conv.inputs[0], model.add_value(make_blocked(DataType::float32, scaled)),
                 model.add_value(make_constant({channels}, bias))};
  return true;
}

bool is_inference_batch_norm(const Node& node) {
  return node.kind == "BatchNormalization" && node.get<Index>("training_mode", 0) == 0 &&
         std::all_of(node.outputs.begin() + 1, node.outputs.end(),
                     [](ValueId value) { return value == no_value; });
}

}  // namespace

void fold_batch_norms(Model& model, Absorbed& absorbed) {
  const std::vector<int> uses = model.use_counts();
  const std::vector<int> producers = model.producers();
  for (Node& norm : model.nodes) {
    if (!is_inference_batch_norm(norm)) continue;
    const ValueId source = norm.inputs[0];
    if (producers[source] < 0 || uses[source] != 1) continue;
    Node& conv = model.nodes[producers[source]];
    if (conv.kind != "Conv" || !fold(model, conv, norm)) continue;
    absorbed[norm.outputs[0]] = source;
    norm = {.kind = "Identity", .name = norm.name, .inputs = {source}, .outputs = {norm.outputs[0]}};
  }
}

}  // namespace anygpu::detail

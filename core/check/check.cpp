#include "check/check.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "api/access.hpp"
#include "api/executor.hpp"
#include "api/guard.hpp"
#include "api/options.hpp"
#include "api/tensors.hpp"
#include "runtime/registry.hpp"

namespace anygpu::detail {
namespace {

double tensor_error(const Tensor& found, const Tensor& expected) {
  if (found.shape() != expected.shape()) return INFINITY;
  const std::vector<double> ours = numbers_of(found);
  const std::vector<double> theirs = numbers_of(expected);
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (std::isfinite(ours[i]) && std::isfinite(theirs[i])) {
      difference += (ours[i] - theirs[i]) * (ours[i] - theirs[i]);
      size += theirs[i] * theirs[i];
    } else if (ours[i] != theirs[i] && !(std::isnan(ours[i]) && std::isnan(theirs[i]))) {
      return INFINITY;
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / size);
}

/// A sequence has the error of its worst tensor.
double output_error(const Data& found, const Data& expected) {
  const std::vector<Tensor> ours = tensors_in(found);
  const std::vector<Tensor> theirs = tensors_in(expected);
  if (ours.size() != theirs.size()) return INFINITY;
  double worst = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) worst = std::max(worst, tensor_error(ours[i], theirs[i]));
  return worst;
}

bool exceeds_float16(const Data& data) {
  return std::ranges::any_of(tensors_in(data), [](const Tensor& tensor) {
    return is_float(tensor.type()) && std::ranges::any_of(numbers_of(tensor), [](double number) {
             return std::isfinite(number) && std::abs(number) > 65504;
           });
  });
}

class HostComparison {
 public:
  HostComparison(const Graph& graph, const NamedData& inputs, const SessionOptions& options)
      : model_(Access::model(graph)),
        inputs_(inputs),
        options_(checked_options(options)),
        backends_(open_preferred(options_.device, options_.fallback, options_.device_options,
                                 options_.on_warning)) {
    // Both sides must draw the same random numbers.
    seed_random_ops(model_);
  }

  const std::string& device() const { return backends_[0]->id(); }

  std::vector<double> output_errors() const { return compare(model_.output_values).errors; }

  std::optional<CheckReport::NodeError> first_node_beyond(double tolerance) const {
    Model used = model_;
    used.remove_unused();
    std::vector<ValueId> values;
    for (const Node& node : used.nodes) {
      std::ranges::copy_if(node.outputs, std::back_inserter(values),
                           [](ValueId id) { return id != no_value; });
    }
    const auto [errors, too_large] = compare(values);
    const auto producers = used.producers();
    const auto first = std::ranges::find_if(errors, [&](double error) { return error > tolerance; });
    const Node* node =
        first == errors.end() ? nullptr : &used.nodes[producers[values[first - errors.begin()]]];
    double error = node ? *first : INFINITY;
    // Outputs are never stored as float16, so here an overflow shows late, or not at all. Its source is to
    // blame.
    for (std::span<const ValueId> suspects = node ? node->inputs : values;; suspects = node->inputs) {
      const auto source = std::ranges::find_if(suspects, [&](ValueId id) { return too_large.contains(id); });
      if (source == suspects.end()) break;
      node = &used.nodes[producers[*source]];
      error = INFINITY;
    }
    return node ? std::optional(CheckReport::NodeError{node->name, node->shown_kind(), error}) : std::nullopt;
  }

 private:
  struct Comparison {
    std::vector<double> errors;
    std::set<ValueId> too_large;  ///< For the session's precision.
  };

  /// Of these values, when they are the model's outputs.
  Comparison compare(const std::vector<ValueId>& values) const {
    Model exposed = model_;
    exposed.output_values = values;
    // An empty optional must declare a type.
    exposed.outputs.assign(values.size(), {"", DataType::float32, {}});
    const std::vector<Data> ours = Executor(exposed, backends_, options_).run(inputs_);
    const std::vector<Data> theirs = Executor(exposed, {open_backend("host", {}, {})}, options_).run(inputs_);
    Comparison comparison;
    for (std::size_t i = 0; i < values.size(); ++i) {
      comparison.errors.push_back(output_error(ours[i], theirs[i]));
      if (options_.precision != "f32" && exceeds_float16(theirs[i])) comparison.too_large.insert(values[i]);
    }
    return comparison;
  }

  Model model_;
  const NamedData& inputs_;
  SessionOptions options_;
  std::vector<BackendPtr> backends_;
};

}  // namespace

CheckReport check_against_host(const Graph& graph, const NamedData& inputs, const SessionOptions& options,
                               double tolerance, const std::function<void(const std::string&)>& on_progress) {
  return guarding_memory([&] {
    const HostComparison comparison(graph, inputs, options);
    if (comparison.device() == "host") {
      throw Error(
          "cannot check the host against itself; choose another device with --device (`anygpu devices` lists "
          "them)");
    }
    if (on_progress) on_progress("running on both devices...");
    CheckReport report{comparison.device(), comparison.output_errors()};
    report.agrees =
        std::ranges::all_of(report.output_errors, [&](double error) { return error <= tolerance; });
    if (report.agrees) return report;
    if (on_progress) on_progress("comparing every node...");
    report.first_node = comparison.first_node_beyond(tolerance);
    return report;
  });
}

}  // namespace anygpu::detail

#include <fmt/format.h>

#include <cmath>

#include "api/access.hpp"
#include "api/executor.hpp"
#include "inputs.hpp"
#include "numbers.hpp"
#include "report.hpp"
#include "runtime/registry.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

using namespace detail;

/// Relative L2. Infinite if the shapes differ, or if only one side has a NaN or an infinity somewhere.
double error_between(const Tensor& found, const Tensor& expected) {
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

class Comparison {
 public:
  Comparison(const Graph& graph, const Arguments& arguments)
      : model_(Access::model(graph)),
        options_(arguments.session),
        backends_(open_preferred(options_.device, options_.fallback, options_.device_options,
                                 options_.on_warning)) {
    const NamedTensors inputs = given_or_random_inputs(graph, arguments);
    inputs_.insert(inputs.begin(), inputs.end());
    // Both sides must draw the same random numbers.
    seed_random_ops(model_);
  }

  const Model& model() const { return model_; }
  const std::string& device() const { return backends_[0]->id(); }

  /// The error of each of these values when they are the model's outputs.
  std::vector<double> errors_of(const std::vector<ValueId>& values) const {
    Model exposed = model_;
    exposed.output_values = values;
    exposed.outputs.assign(values.size(), {});
    const std::vector<Data> ours = Executor(exposed, backends_, options_).run(inputs_);
    const std::vector<Data> theirs = Executor(exposed, {open_backend("host", {}, {})}, options_).run(inputs_);
    std::vector<double> errors(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::vector<Tensor> found = tensors_in(ours[i]);
      const std::vector<Tensor> expected = tensors_in(theirs[i]);
      if (found.size() != expected.size()) errors[i] = INFINITY;
      for (std::size_t item = 0; item < std::min(found.size(), expected.size()); ++item) {
        errors[i] = std::max(errors[i], error_between(found[item], expected[item]));
      }
    }
    return errors;
  }

 private:
  Model model_;
  SessionOptions options_;
  std::vector<BackendPtr> backends_;
  NamedData inputs_;
};

Json number_or_text(double error) { return std::isfinite(error) ? Json(error) : Json("infinite"); }

/// Null if every node agrees once its result is stored, which points at fusion.
Json first_parting(const Comparison& comparison, double tolerance) {
  Model used = comparison.model();
  used.remove_unused();
  std::vector<ValueId> values;
  for (const Node& node : used.nodes)
    std::ranges::copy_if(node.outputs, std::back_inserter(values), [](ValueId id) { return id != no_value; });
  const std::vector<double> errors = comparison.errors_of(values);
  const auto first = std::ranges::find_if(errors, [&](double error) { return error > tolerance; });
  if (first == errors.end()) return {};
  const Node& node = used.nodes[used.producers()[values[first - errors.begin()]]];
  return {{"name", node.name}, {"op", node.shown_kind()}, {"error", number_or_text(*first)}};
}

}  // namespace

void check_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model);
  const Comparison comparison(graph, arguments);
  if (comparison.device() == "host")
    throw Error("expected a device to compare with the host, found the host itself; name one with --device");
  show_progress("running on both devices...");
  const std::vector<double> errors = comparison.errors_of(comparison.model().output_values);
  const bool agree = std::ranges::max(errors) <= arguments.tolerance;
  if (!agree) show_progress("comparing every node...");
  const Json node = agree ? Json() : first_parting(comparison, arguments.tolerance);
  show_progress("");

  Json report{
      {"device", comparison.device()}, {"agree", agree}, {"outputs", Json::array()}, {"first_node", node}};
  for (std::size_t i = 0; i < errors.size(); ++i)
    report["outputs"].push_back({{"output", graph.outputs()[i].name}, {"error", number_or_text(errors[i])}});
  arguments.json ? print_json(report) : print_records(report["outputs"]);
  if (agree && !arguments.json)
    fmt::print("\n{} and the host agree within {:g}\n", comparison.device(), arguments.tolerance);
  if (agree) return;
  if (node.is_null())
    throw Error(fmt::format("{} and the host part only when nodes are fused; try ANYGPU_PASSES=off",
                            comparison.device()));
  throw Error(fmt::format(
      "{} and the host first part at node '{}' ({}): the relative error is {}, and the tolerance {:g}",
      comparison.device(), node["name"].get<std::string>(), node["op"].get<std::string>(),
      cell_text(node["error"]), arguments.tolerance));
}

}  // namespace anygpu::cli

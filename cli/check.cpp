#include "check/check.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/fail.hpp"
#include "inputs.hpp"
#include "records.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

Json number_or_text(double error) { return std::isfinite(error) ? Json(error) : Json("infinite"); }

[[noreturn]] void fail_check(const detail::CheckReport& report, double tolerance) {
  if (const auto& node = report.first_node) {
    detail::fail<Error>(
        "{} and the host first differ at node '{}' ({}): the relative error is {}, and the tolerance is {:g}",
        report.device, node->name, node->op, cell_text(number_or_text(node->error)), tolerance);
  }
  detail::fail<Error>(
      "{} and the host differ only when nodes are fused; set ANYGPU_PASSES=off to run the model without "
      "fusion",
      report.device);
}

}  // namespace

void check_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model, load_options(arguments));
  const NamedTensors inputs = given_or_random_inputs(graph, arguments);
  const double tolerance = arguments.tolerance.value_or(usual_tolerance(arguments.session.precision));
  const detail::CheckReport report = detail::check_against_host(graph, {inputs.begin(), inputs.end()},
                                                                arguments.session, tolerance, show_progress);
  show_progress("");

  Json outputs = Json::array();
  for (std::size_t i = 0; i < report.output_errors.size(); ++i)
    outputs.push_back(
        {{"output", graph.outputs()[i].name}, {"error", number_or_text(report.output_errors[i])}});
  Json first_node;
  if (const auto& node = report.first_node)
    first_node = {{"name", node->name}, {"op", node->op}, {"error", number_or_text(node->error)}};

  if (arguments.json) {
    print_json({{"device", report.device},
                {"agree", report.agrees},
                {"outputs", outputs},
                {"first_node", first_node}});
  } else {
    print_records(outputs);
    if (report.agrees) fmt::print("\n{} and the host agree within {:g}\n", report.device, tolerance);
  }
  if (!report.agrees) fail_check(report, tolerance);
}

}  // namespace anygpu::cli

#include "tune/tune.hpp"

#include <fmt/format.h>

#include "inputs.hpp"
#include "os/paths.hpp"
#include "records.hpp"
#include "terminal.hpp"

namespace anygpu::cli {

void tune_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model, load_options(arguments));
  const NamedTensors inputs = given_or_random_inputs(graph, arguments);
  const detail::TuneReport report =
      detail::tune(graph, {inputs.begin(), inputs.end()}, arguments.session, arguments.budget, show_progress);
  show_progress("");

  Json results = Json::array();
  for (const detail::TuneReport::Result& result : report.results) {
    results.push_back({{"work", result.signature},
                       {"uses", result.uses},
                       {"tried", result.tried},
                       {"winner", result.winner},
                       {"default_ms", result.default_seconds * 1e3},
                       {"best_ms", result.best_seconds * 1e3}});
  }
  Json rejected = Json::array();
  for (const auto& [candidate, signature, reason] : report.rejections)
    rejected.push_back({{"candidate", candidate}, {"work", signature}, {"reason", reason}});

  if (arguments.json) {
    return print_json({{"device", report.device},
                       {"file", detail::os::text_of(report.file)},
                       {"complete", report.is_complete},
                       {"rejected", rejected},
                       {"results", results}});
  }
  print_records(results);
  if (!rejected.empty()) fmt::print("\n");
  print_records(rejected);
  fmt::print("\n{}The results are in {}\n",
             report.is_complete ? "" : "The budget ran out before all candidates were tried. ",
             printable(detail::os::text_of(report.file)));
}

}  // namespace anygpu::cli

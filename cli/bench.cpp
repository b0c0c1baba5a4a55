#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "api/tensors.hpp"
#include "inputs.hpp"
#include "report.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

/// With the upload of the inputs and the download of the outputs.
double milliseconds_of_run(Session& session, const NamedTensors& inputs, std::vector<std::byte>& downloaded) {
  const auto start = std::chrono::steady_clock::now();
  for (const Data& output : session.run_data({inputs.begin(), inputs.end()}))
    detail::download_and_discard(output, downloaded);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void bench_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model);
  const NamedTensors inputs = given_or_random_inputs(graph, arguments);
  Session session(graph, arguments.session);

  std::vector<std::byte> downloaded;
  show_progress("compiling...");
  const double first = milliseconds_of_run(session, inputs, downloaded);
  std::vector<double> times;
  for (int run = 0; run < arguments.runs; ++run) {
    show_progress(fmt::format("run {} of {}", run + 1, arguments.runs));
    times.push_back(milliseconds_of_run(session, inputs, downloaded));
  }
  show_progress("");
  std::ranges::sort(times);

  const Device device = session.device();
  const Json record{{"device", device.info().id},
                    {"runs", times.size()},
                    {"first_ms", first},
                    {"median_ms", (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2},
                    {"min_ms", times.front()},
                    {"max_ms", times.back()},
                    {"name", device.info().name}};
  arguments.json ? print_json(record) : print_records(Json::array({record}));
}

}  // namespace anygpu::cli

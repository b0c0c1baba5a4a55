#include "report_worker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/check.hpp"
#include "conform/typical_layers.hpp"
#include "devices.hpp"
#include "inputs.hpp"
#include "os/child_message.hpp"
#include "os/child_process.hpp"
#include "os/paths.hpp"
#include "profile_text.hpp"

namespace anygpu::cli {
namespace {

constexpr std::chrono::seconds patience{120};
constexpr int timed_runs = 5;
constexpr std::size_t shown_launches = 10;

Json ask_child(const Json& request) {
  detail::os::ChildProcess child(report_work(), detail::os::line_of(request));
  const std::optional<std::string> reply = child.next_line(patience);
  return reply ? Json::parse(*reply) : Json{{"problem", child.fate()}};
}

detail::conform::TypicalLayer with_random_inputs(const std::filesystem::path& model) {
  const Graph graph = Graph::load(model);
  const NamedTensors inputs = given_or_random_inputs(graph, {});
  return {graph, {inputs.begin(), inputs.end()}};
}

/// The time is that of the launches alone, without the transfers of inputs and outputs.
Json speeds_in(const Profile& profile) {
  if (profile.launches.empty()) return Json::object();
  const LaunchSum sum = sum_of(profile.launches);
  const Profile::Launch& costliest = profile.launches[0];
  return {{"ms", fmt::format("{:.3f}", sum.ms)},
          {"GFLOP/s", fmt::format("{:.1f}", sum.flops / sum.ms / 1e6)},
          {"GB/s", fmt::format("{:.1f}", sum.bytes / sum.ms / 1e6)},
          {"of ceiling", fmt::format("{:.0f}%", 100 * sum.least_ms / sum.ms)},
          {"kernel", costliest.kernel},
          {"registers and spills", registers_and_spills(costliest)},
          {"variant", costliest.variant.empty() ? "-" : costliest.variant}};
}

Json measured(const Json& request) {
  const std::filesystem::path model = detail::os::unpacked_path(request.at("model"));
  const auto [graph, inputs] = model.empty()
                                   ? detail::conform::typical_layer(request.at("layer").get<std::string>())
                                   : with_random_inputs(model);
  // The device is to do all the work, even if it would fail its self-test.
  SessionOptions session;
  session.device = request.at("device");
  session.precision = request.at("precision");
  session.fallback = false;
  session.device_options.self_test = false;

  Profile profile = Profile::measure(graph, inputs, {session, timed_runs, request.at("remeasure")});
  profile.model = detail::os::text_of(model.filename());
  const Profile::Ceilings& ceilings = profile.devices[0].ceilings;
  Json result{{"record", speeds_in(profile)},
              {"ceilings", fmt::format("{:.1f} GFLOP/s, {:.1f} GB/s, {:.1f} us for a launch", ceilings.gflops,
                                       ceilings.gigabytes_per_second, ceilings.launch_us)}};
  if (!model.empty()) result["profile"] = profile_text(profile, shown_launches);
  if (session.device == "host") return result;

  const detail::CheckReport check =
      detail::check_against_host(graph, inputs, session, usual_tolerance(session.precision));
  double error = 0;
  for (const double output_error : check.output_errors) error = std::max(error, output_error);
  result["record"]["error"] = fmt::format("{:.1e}", error);
  if (!check.agrees) {
    const auto& node = check.first_node;
    result["problem"] = "the result differs from the host's" +
                        (node ? fmt::format(", first at node '{}' ({})", node->name, node->op) : "");
  }
  return result;
}

void answer(const std::string& text, const detail::os::SendLine& send) {
  const Json request = Json::parse(text);
  send(detail::os::line_of(request.is_null() ? describe_devices() : measured(request)));
}

}  // namespace

Json devices_from_child() { return ask_child(nullptr); }

Json measured_in_child(const std::string& device, const Workload& workload, bool remeasures_ceilings) {
  return ask_child({{"device", device},
                    {"layer", workload.layer},
                    {"model", detail::os::packed_path(workload.model)},
                    {"precision", workload.precision},
                    {"remeasure", remeasures_ceilings}});
}

detail::os::ChildWork report_work() { return {"report", answer}; }

}  // namespace anygpu::cli

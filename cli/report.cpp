#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <map>
#include <random>
#include <utility>

#include "base/fail.hpp"
#include "case_results.hpp"
#include "conform/typical_layers.hpp"
#include "os/environment.hpp"
#include "os/paths.hpp"
#include "report_file.hpp"
#include "report_worker.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Deadline = std::chrono::time_point<Clock, std::chrono::duration<double>>;

/// The end of a share of the time that is left.
Deadline share_of(Deadline end, double share) { return Clock::now() + (end - Clock::now()) * share; }

std::string family_of(const std::string& case_name) { return case_name.substr(0, case_name.find('/')); }

/// The families take turns, each in a shuffled order, so that the cases up to any point are a fair sample.
std::vector<std::string> in_sample_order(std::vector<std::string> names) {
  std::ranges::shuffle(names, std::mt19937(1));
  std::map<std::string, std::size_t> turns;
  std::multimap<std::size_t, std::string> by_turn;
  for (const std::string& name : names) by_turn.emplace(turns[family_of(name)]++, name);
  std::ranges::transform(by_turn, names.begin(), [](const auto& entry) { return entry.second; });
  return names;
}

/// The widths are fixed, so that each row can be written as soon as it is known.
constexpr std::array<std::pair<std::string_view, int>, 10> layer_columns{{{"layer", 26},
                                                                          {"precision", 9},
                                                                          {"error", 7},
                                                                          {"ms", 8},
                                                                          {"GFLOP/s", 7},
                                                                          {"GB/s", 6},
                                                                          {"of ceiling", 10},
                                                                          {"kernel", 12},
                                                                          {"registers and spills", 20},
                                                                          {"variant", 0}}};

std::string layer_row(const auto& cell_under) {
  Row cells;
  for (const auto& [head, width] : layer_columns)
    cells.push_back(fmt::format("{:<{}}", cell_under(head), width));
  return fmt::format("{}\n", fmt::join(cells, "  "));
}

class Report {
 public:
  explicit Report(const Arguments& arguments)
      : arguments_(arguments), file_(arguments.report.output, arguments.report.models) {}

  /// Returns the number of problems that it found.
  int write() {
    const Deadline end = Clock::now() + std::chrono::duration<double>(arguments_.report.budget);
    add_heading();
    add_devices();
    const std::vector<std::string> devices = chosen_devices();
    for (std::size_t i = 0; i < devices.size(); ++i)
      add_device(devices[i], share_of(end, 1 / static_cast<double>(devices.size() - i)));
    show_progress("");
    file_.add(fmt::format("\n== End\nProblems found: {}\n", problems_));
    return problems_;
  }

 private:
  void add_problem(std::string_view subject, std::string_view problem) {
    ++problems_;
    file_.add(fmt::format("problem: {}: {}\n", printable(subject), printable(problem)));
  }

  void add_heading() {
    file_.add(fmt::format("anygpu report, format 1\nanygpu {}, {}, {:%F}\n", version(),
                          detail::os::system_name(), fmt::gmtime(std::time(nullptr))));
    for (const char* variable : {"ANYGPU_LIMITS", "ANYGPU_PASSES"}) {
      if (const auto value = detail::os::environment(variable))
        file_.add(fmt::format("{}={}\n", variable, printable(*value)));
    }
  }

  void add_devices() {
    file_.add("\n== Devices\n");
    const Json found = devices_from_child();
    if (found.contains("problem")) return add_problem("the search for devices", cell_text(found["problem"]));
    devices_ = found["devices"];
    file_.add(records_text(devices_));
    for (const Json& note : found["problems"])
      file_.add(fmt::format("note: {}\n", printable(cell_text(note))));
  }

  std::vector<std::string> chosen_devices() const {
    if (!arguments_.report.devices.empty()) return arguments_.report.devices;
    // One API's driver may have spoilt the search for all.
    if (devices_.empty()) return {"opencl", "vulkan"};
    std::vector<std::string> ids;
    for (const Json& device : devices_) ids.push_back(device["id"]);
    if (ids.size() > 1) std::erase(ids, "host");
    return ids;
  }

  void add_device(const std::string& name, Deadline end) {
    DeviceSurvey device;
    try {
      device = detail::conform::survey_device({.device = name});
    } catch (const Error& error) {
      file_.add(fmt::format("\n== {}\n", printable(name)));
      return add_problem(name, error.what());
    }
    const std::vector<std::string> cases = filtered_cases(device.cases, arguments_.conform.filters);
    add_workloads(device.id, share_of(end, 0.6));
    add_conformance(device, in_sample_order(cases), end);
  }

  std::vector<Workload> workloads_for(const std::string& id) const {
    const bool has_float16 = std::ranges::any_of(
        devices_, [&](const Json& device) { return device["id"] == id && device["float16"] == true; });
    std::vector<Workload> workloads;
    for (const std::string precision : {"f32", "f16-math"}) {
      for (const std::string& layer : detail::conform::typical_layer_names())
        workloads.push_back({layer, {}, precision});
      for (const std::filesystem::path& model : arguments_.report.models)
        workloads.push_back({{}, std::filesystem::absolute(model), precision});
      if (!has_float16) break;
    }
    return workloads;
  }

  void add_workloads(const std::string& id, Deadline end) {
    file_.add(fmt::format("\n== Layers on {}\n", id));
    const std::vector<Workload> workloads = workloads_for(id);
    std::string profiles;
    bool has_ceilings = false;
    std::size_t count = 0;
    for (const Workload& workload : workloads) {
      if (count > 0 && Clock::now() > end) break;
      const std::string name =
          workload.model.empty() ? workload.layer : detail::os::text_of(workload.model.filename());
      const std::string title = fmt::format("{} in {}", printable(name), workload.precision);
      show_progress(fmt::format("{}: {}", id, title));
      const Json result = measured_in_child(id, workload, !has_ceilings);
      if (result.contains("ceilings") && !std::exchange(has_ceilings, true))
        file_.add(fmt::format("Ceilings: {}\n", cell_text(result["ceilings"])));
      if (count++ == 0) file_.add(layer_row(std::identity()));
      Json record{{"layer", name}, {"precision", workload.precision}};
      record.update(result.value("record", Json::object()));
      file_.add(layer_row([&](std::string_view head) { return printable(cell_text(record[head])); }));
      if (result.contains("problem")) add_problem(title, cell_text(result["problem"]));
      if (result.contains("profile"))
        profiles += fmt::format("\n== {} on {}\n{}", title, id, cell_text(result["profile"]));
    }
    if (count < workloads.size())
      file_.add(fmt::format("The time ran out before {} more.\n", workloads.size() - count));
    file_.add(profiles);
  }

  void add_conformance(const DeviceSurvey& device, const std::vector<std::string>& cases, Deadline end) {
    file_.add(fmt::format("\n== Conformance of {}\n", device.id));
    std::map<std::string, std::vector<CaseResult>> families;
    std::size_t count = 0;
    detail::conform::run_cases({.device = device.id}, cases, [&](const CaseResult& result) {
      families[family_of(result.name)].push_back(result);
      show_progress(fmt::format("{}: {} cases", device.id, ++count));
      if (result.status == CaseResult::fail) {
        ++problems_;
        file_.add(case_text(device, arguments_.conform, result));
      }
      return Clock::now() < end;
    });
    Json records = Json::array();
    for (const auto& [family, results] : families) {
      const Json counts = status_counts(results);
      records.push_back({{"family", family},
                         {"pass", counts["pass"]},
                         {"fail", counts["fail"]},
                         {"unsupported", counts["unsupported"]}});
    }
    file_.add(fmt::format("{}{} of {} cases were run.\n", records_text(records), count, cases.size()));
  }

  const Arguments& arguments_;
  ReportFile file_;
  Json devices_ = Json::array();
  int problems_ = 0;
};

}  // namespace

void report_command(const Arguments& arguments) {
  Report report(arguments);
  print_message("note", fmt::format("this takes up to about {:g} seconds", arguments.report.budget));
  const int problems = report.write();
  const std::string file = detail::os::text_of(arguments.report.output);
  fmt::print("Wrote {}\n", printable(file));
  if (problems > 0)
    detail::fail<Error>("{} lists problems ({}); please attach it to a bug report", file, problems);
}

}  // namespace anygpu::cli

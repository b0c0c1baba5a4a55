#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "conform_run.hpp"
#include "inputs.hpp"
#include "os/environment.hpp"
#include "select/tuning_file.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

bool matches_any(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return detail::os::matches_wildcards(pattern, name); });
}

std::vector<std::string> chosen_cases(std::vector<std::string> names, const ConformArguments& options) {
  if (!options.filters.empty())
    std::erase_if(names, [&](const std::string& name) { return !matches_any(options.filters, name); });
  const auto [shard, shards] = options.shard;
  if (shard < 1 || shard > shards)
    throw UsageError(fmt::format("--shard: expected I/N with I from 1 to N, found {}/{}", shard, shards));
  std::vector<std::string> own;
  for (std::size_t i = shard - 1; i < names.size(); i += shards) own.push_back(names[i]);
  return own;
}

std::vector<std::string> expected_failures(const ConformArguments& options) {
  if (!options.expected_failures) return {};
  std::vector<std::string> patterns = read_lines(*options.expected_failures);
  for (std::string& pattern : patterns) {
    pattern.erase(0, pattern.find_first_not_of(" \t"));
    pattern.resize(std::min(pattern.size(), pattern.find_first_of(" \t#")));
  }
  return patterns;
}

std::string xml_text(const std::string& text) {
  std::string escaped;
  for (const char c : printable(text)) {
    const bool is_plain =
        static_cast<unsigned char>(c) < 0x80 && std::string_view("<>&\"").find(c) == std::string_view::npos;
    escaped += is_plain ? std::string(1, c) : fmt::format("&#{};", static_cast<unsigned char>(c));
  }
  return escaped;
}

void write_junit(const std::filesystem::path& path, const Json& report) {
  const Json& counts = report["counts"];
  std::ofstream file(path);
  file << fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"anygpu conform on {}\" tests=\"{}\" "
      "failures=\"{}\" skipped=\"{}\">\n",
      xml_text(report["name"]), report["cases"].size(),
      counts["fail"].get<int>() + counts["unexpected pass"].get<int>(),
      counts["unsupported"].get<int>() + counts["expected fail"].get<int>());
  for (const Json& each : report["cases"]) {
    const std::string status = each["status"];
    file << fmt::format(R"(  <testcase classname="{}" name="{}" time="{:.3f}">)", xml_text(report["device"]),
                        xml_text(each["name"]), each["seconds"].get<double>());
    if (status != "pass") {
      file << fmt::format(R"(<{} message="{}: {}"/>)",
                          status == "fail" || status == "unexpected pass" ? "failure" : "skipped", status,
                          xml_text(each["detail"]));
    }
    file << "</testcase>\n";
  }
  file << "</testsuite>\n" << std::flush;
  if (!file) throw Error(fmt::format("{}: cannot write the file", path.string()));
}

/// An untried feature is turned on once all its cases have passed in one run, and off when one fails.
void record_untried(const Survey& survey, const Json& cases) {
  for (const std::string& feature : survey.untried) {
    const std::string prefix = fmt::format("variant/{}/", feature);
    const auto count = [&](const char* status) {
      return std::ranges::count_if(cases, [&](const Json& each) {
        return each["name"].get<std::string>().starts_with(prefix) && each["status"] == status;
      });
    };
    const bool passed = count("pass") == std::ranges::count_if(survey.cases, [&](const std::string& name) {
                          return name.starts_with(prefix);
                        });
    if (!passed && count("fail") + count("expected fail") == 0) continue;
    try {
      detail::TuningFile file({}, {.name = survey.name, .driver = survey.driver});
      if (passed ? !file.checked.insert(feature).second : file.checked.erase(feature) == 0) continue;
      file.save();
      print_message("note", fmt::format("{} is now {} for {}", feature, passed ? "on" : "off", survey.name));
    } catch (const Error& error) {
      print_message("warning", error.what());
    }
  }
}

}  // namespace

void conform_command(const Arguments& arguments) {
  const ConformArguments& options = arguments.conform;
  const std::vector<std::string> expected = expected_failures(options);
  const Survey survey = survey_device(arguments);
  const std::vector<std::string> names = chosen_cases(survey.cases, options);
  if (names.empty())
    throw Error(fmt::format("expected a case to run, found none of {} that the filters and the shard leave",
                            survey.cases.size()));
  if (options.list) return arguments.json ? print_json(names) : fmt::print("{}\n", fmt::join(names, "\n"));

  Json counts{{"pass", 0}, {"fail", 0}, {"unsupported", 0}, {"expected fail", 0}, {"unexpected pass", 0}};
  Json cases = Json::array();
  run_cases(arguments, names, [&](Json result) {
    const std::string name = result["name"];
    std::string status = result["status"];
    if (status != "unsupported" && matches_any(expected, name))
      status = status == "fail" ? "expected fail" : "unexpected pass";
    result["status"] = status;
    counts[status] = counts[status].get<int>() + 1;
    const std::string repeat =
        fmt::format("anygpu conform --device {} --seed {}{} --filter {}", survey.device, options.seed,
                    options.strict ? " --strict" : "", name);
    if (status == "fail") result["repeat"] = repeat;
    show_progress("");
    if (!arguments.json && status != "pass") {
      fmt::print("{}: {}: {}\n{}", status, name, printable(result["detail"].get<std::string>()),
                 status == "fail" ? fmt::format("  repeat with: {}\n", repeat) : "");
    }
    cases.push_back(std::move(result));
    show_progress(fmt::format("{} of {} cases", cases.size(), names.size()));
  });
  show_progress("");

  record_untried(survey, cases);
  const Json report{
      {"format", 1},          {"device", survey.device}, {"name", survey.name}, {"driver", survey.driver},
      {"seed", options.seed}, {"counts", counts},        {"cases", cases}};
  arguments.json ? print_json(report) : print_records(Json::array({counts}));
  if (options.junit) write_junit(*options.junit, report);
  if (const int wrong = counts["fail"].get<int>() + counts["unexpected pass"].get<int>(); wrong > 0) {
    throw Error(
        fmt::format("{} of {} cases did not end as expected on {}", wrong, names.size(), survey.device));
  }
  if (counts["unsupported"] == names.size())
    throw Error(fmt::format("expected a case to run, found all unsupported on {}", survey.device));
}

}  // namespace anygpu::cli

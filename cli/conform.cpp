#include "conform/conform.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "arguments.hpp"
#include "base/fail.hpp"
#include "case_results.hpp"
#include "files.hpp"
#include "os/child_message.hpp"
#include "records.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

using CaseResults = std::vector<CaseResult>;

bool is_unexpected(const CaseResult& result) {
  return result.status == CaseResult::fail || result.status == CaseResult::unexpected_pass;
}

bool is_skipped(const CaseResult& result) {
  return result.status == CaseResult::unsupported || result.status == CaseResult::expected_fail;
}

std::vector<std::string> chosen_cases(std::vector<std::string> names, const ConformArguments& options) {
  const auto [shard, shards] = options.shard;
  if (shard < 1 || shard > shards)
    detail::fail<UsageError>("--shard: expected I/N with I from 1 to N, found {}/{}", shard, shards);
  names = filtered_cases(std::move(names), options.filters);
  if (std::ssize(names) < shard)
    detail::fail<Error>("--shard: share {}/{} is empty, as there are too few cases ({})", shard, shards,
                        names.size());
  std::vector<std::string> own;
  for (std::size_t i = shard - 1; i < names.size(); i += shards) own.push_back(names[i]);
  return own;
}

/// A line's first word is its pattern, and '#' starts a comment.
std::vector<std::string> expected_failures(const ConformArguments& options) {
  if (!options.expected_failures) return {};
  std::vector<std::string> patterns = read_lines(*options.expected_failures);
  for (std::string& pattern : patterns) {
    pattern.erase(0, pattern.find_first_not_of(" \t"));
    pattern.resize(std::min(pattern.size(), pattern.find_first_of(" \t#")));
  }
  return patterns;
}

detail::conform::SuiteOptions suite_options(const Arguments& arguments) {
  const ConformArguments& options = arguments.conform;
  return {.device = arguments.session.device,
          .seed = options.seed,
          .timeout_seconds = options.timeout,
          .strict = options.strict,
          .dump = options.dump,
          .is_expected_to_fail = [patterns = expected_failures(options)](const std::string& name) {
            return matches_any(patterns, name);
          }};
}

void update_features(const DeviceSurvey& device, const CaseResults& results) {
  for (const std::string& feature : device.untried_features) {
    try {
      if (const std::optional<bool> is_on = detail::conform::update_feature(device, feature, results))
        print_message("note",
                      fmt::format("{} is now {} for {}", feature, *is_on ? "on" : "off", device.name));
    } catch (const Error& error) {
      print_message("warning", fmt::format("cannot record the result for {}: {}", feature, error.what()));
    }
  }
}

Json json_report(const DeviceSurvey& device, const ConformArguments& options, const CaseResults& results) {
  Json cases = Json::array();
  for (const CaseResult& result : results) {
    cases.push_back({{"name", result.name},
                     {"status", status_name(result)},
                     {"detail", result.detail},
                     {"seconds", result.seconds}});
    if (result.status == CaseResult::fail) cases.back()["repeat"] = repeat_command(device, options, result);
  }
  return {{"format", 1},          {"device", device.id},
          {"name", device.name},  {"driver", device.driver},
          {"seed", options.seed}, {"counts", status_counts(results)},
          {"cases", cases}};
}

std::string xml_text(const std::string& text) {
  // A driver's text need not be UTF-8, but the file must.
  const std::string valid = Json::parse(detail::os::line_of(text));
  std::string escaped;
  for (const char c : printable(valid)) {
    const bool is_plain = std::string_view("<>&\"").find(c) == std::string_view::npos;
    escaped += is_plain ? std::string(1, c) : fmt::format("&#{};", static_cast<int>(c));
  }
  return escaped;
}

std::string junit_report(const DeviceSurvey& device, const CaseResults& results) {
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"anygpu conform on {}\" tests=\"{}\" "
      "failures=\"{}\" skipped=\"{}\">\n",
      xml_text(device.name), results.size(), std::ranges::count_if(results, is_unexpected),
      std::ranges::count_if(results, is_skipped));
  for (const CaseResult& result : results) {
    xml += fmt::format(R"(  <testcase classname="{}" name="{}" time="{:.3f}">)", xml_text(device.id),
                       xml_text(result.name), result.seconds);
    if (result.status != CaseResult::pass) {
      xml += fmt::format(R"(<{} message="{}: {}"/>)", is_unexpected(result) ? "failure" : "skipped",
                         status_name(result), xml_text(result.detail));
    }
    xml += "</testcase>\n";
  }
  return xml + "</testsuite>";
}

}  // namespace

void conform_command(const Arguments& arguments) {
  const ConformArguments& options = arguments.conform;
  const detail::conform::SuiteOptions suite = suite_options(arguments);
  const DeviceSurvey device = detail::conform::survey_device(suite);
  const std::vector<std::string> names = chosen_cases(device.cases, options);
  if (options.list) return arguments.json ? print_json(names) : fmt::print("{}\n", fmt::join(names, "\n"));

  CaseResults results;
  detail::conform::run_cases(suite, names, [&](const CaseResult& result) {
    results.push_back(result);
    show_progress("");
    if (!arguments.json && result.status != CaseResult::pass)
      fmt::print("{}", case_text(device, options, result));
    show_progress(fmt::format("{} of {} cases", results.size(), names.size()));
    return true;
  });
  show_progress("");
  update_features(device, results);

  arguments.json ? print_json(json_report(device, options, results))
                 : print_records(Json::array({status_counts(results)}));
  if (options.junit) write_file(*options.junit, junit_report(device, results));
  if (const auto unexpected = std::ranges::count_if(results, is_unexpected); unexpected > 0)
    detail::fail<Error>("{} of {} cases did not end as expected on {}", unexpected, names.size(), device.id);
  if (std::ranges::count(results, CaseResult::unsupported, &CaseResult::status) == std::ssize(results))
    detail::fail<Error>("nothing was checked, because {} supports none of the chosen cases", device.id);
}

}  // namespace anygpu::cli

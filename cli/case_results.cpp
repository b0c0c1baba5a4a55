#include "case_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "os/environment.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

/// In the order of CaseResult::Status.
constexpr std::array case_status_names{"pass", "fail", "unsupported", "expected fail", "unexpected pass"};

}  // namespace

bool matches_any(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return detail::os::matches_wildcards(pattern, name); });
}

std::vector<std::string> filtered_cases(std::vector<std::string> names,
                                        const std::vector<std::string>& filters) {
  if (!filters.empty())
    std::erase_if(names, [&](const std::string& name) { return !matches_any(filters, name); });
  if (names.empty()) detail::fail<Error>("--filter matches no case; `anygpu conform --list` names them all");
  return names;
}

const char* status_name(const CaseResult& result) { return case_status_names.at(result.status); }

Json status_counts(std::span<const CaseResult> results) {
  Json counts;
  for (std::size_t status = 0; status < case_status_names.size(); ++status) {
    counts[case_status_names.at(status)] =
        std::ranges::count(results, static_cast<CaseResult::Status>(status), &CaseResult::status);
  }
  return counts;
}

std::string repeat_command(const DeviceSurvey& device, const ConformArguments& options,
                           const CaseResult& result) {
  return fmt::format("anygpu conform --device {} --seed {}{} --filter {}", device.id, options.seed,
                     options.strict ? " --strict" : "", result.name);
}

std::string case_text(const DeviceSurvey& device, const ConformArguments& options, const CaseResult& result) {
  std::string text = fmt::format("{}: {}: {}\n", status_name(result), result.name, printable(result.detail));
  if (result.status == CaseResult::fail)
    text += fmt::format("  repeat with: {}\n", repeat_command(device, options, result));
  return text;
}

}  // namespace anygpu::cli

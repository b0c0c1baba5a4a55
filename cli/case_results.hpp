#pragma once

#include <span>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "conform/conform.hpp"
#include "records.hpp"

// What `conform` and `report` both say of conformance cases.
namespace anygpu::cli {

using detail::conform::CaseResult;
using detail::conform::DeviceSurvey;

bool matches_any(const std::vector<std::string>& patterns, const std::string& name);
/// All of them if there is no filter. Throws Error if none matches.
std::vector<std::string> filtered_cases(std::vector<std::string> names,
                                        const std::vector<std::string>& filters);

const char* status_name(const CaseResult& result);
Json status_counts(std::span<const CaseResult> results);

std::string repeat_command(const DeviceSurvey& device, const ConformArguments& options,
                           const CaseResult& result);
/// Its status, name and detail, and for a failure the command that repeats it.
std::string case_text(const DeviceSurvey& device, const ConformArguments& options, const CaseResult& result);

}  // namespace anygpu::cli

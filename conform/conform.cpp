#include "conform/conform.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "conform/cases.hpp"
#include "conform/kernel_dump.hpp"
#include "os/child_message.hpp"
#include "os/child_process.hpp"
#include "os/environment.hpp"
#include "runtime/registry.hpp"
#include "select/candidates.hpp"
#include "select/tuning_file.hpp"

namespace anygpu::detail::conform {
namespace {

using Seconds = std::chrono::duration<double>;
using os::Message;
namespace fs = std::filesystem;

/// Opening a device gets at least this long, however short the time limit for a case is.
constexpr double least_seconds_to_open = 60;

BackendPtr open_tested_device(const SuiteOptions& options) {
  if (options.strict) {
    for (const char* cache : {"POCL_KERNEL_CACHE", "__GL_SHADER_DISK_CACHE"}) os::set_environment(cache, "0");
    for (const char* cache : {"MESA_SHADER_CACHE_DISABLE", "CUDA_CACHE_DISABLE"})
      os::set_environment(cache, "1");
  }
  const DeviceOptions device_options{.cache_dir = options.strict ? "/dev/null" : "", .self_test = false};
  return open_preferred(options.device, false, device_options, {})[0];
}

std::vector<Case> all_cases(const SuiteOptions& options, const BackendPtr& backend) {
  Capabilities capabilities = backend->capabilities();
  if (options.strict) capabilities.max_loop_iterations = Capabilities().max_loop_iterations;
  std::vector<Case> cases = op_cases();
  std::ranges::move(kernel_cases(capabilities), std::back_inserter(cases));
  return cases;
}

/// Removes a case's folder, and those above it that this leaves empty.
void discard_dump(const fs::path& root, const std::string& name) {
  fs::path relative = name;
  fs::remove_all(root / relative);
  for (std::error_code not_empty; !not_empty && relative.has_parent_path();)
    fs::remove(root / (relative = relative.parent_path()), not_empty);
}

/// The dump is written before the case runs, so that a crash leaves it behind.
Outcome run_case(const SuiteOptions& options, const Case& chosen, BackendPtr backend) {
  Trial trial{options.seed};
  if (options.dump) {
    const fs::path folder = *options.dump / chosen.name;
    fs::create_directories(folder);
    trial.keep = [folder](const std::string& name, const Tensor& tensor) {
      tensor.save(folder / (name + ".npy"));
    };
    backend = dumping_kernels(backend, folder);
  }
  try {
    Outcome outcome = chosen.run(backend, trial);
    if (options.dump && outcome.status != Outcome::failed) discard_dump(*options.dump, chosen.name);
    return outcome;
  } catch (const Error& error) {
    return {Outcome::failed, error.what()};
  }
}

/// A child that crashes or runs out of time fails the case that it was running.
Outcome outcome_from(const std::optional<std::string>& line, const os::ChildProcess& child) {
  if (!line) return {Outcome::failed, child.fate()};
  const Message reply = Message::parse(*line);
  return {reply.at("status"), reply.at("detail")};
}

CaseResult::Status case_status(const SuiteOptions& options, const std::string& name, const Outcome& outcome) {
  if (outcome.status == Outcome::unsupported) return CaseResult::unsupported;
  const bool failed = outcome.status == Outcome::failed;
  if (options.is_expected_to_fail && options.is_expected_to_fail(name))
    return failed ? CaseResult::expected_fail : CaseResult::unexpected_pass;
  return failed ? CaseResult::fail : CaseResult::pass;
}

std::string request_for(const SuiteOptions& options, std::optional<std::span<const std::string>> names) {
  Message request{{"device", options.device}, {"seed", options.seed}, {"strict", options.strict}};
  if (options.dump) request["dump"] = os::packed_path(*options.dump);
  if (names) request["cases"] = std::vector(names->begin(), names->end());
  return os::line_of(request);
}

Message survey_in_child(const SuiteOptions& options) {
  try {
    const BackendPtr backend = open_tested_device(options);
    const DeviceInfo& info = backend->capabilities().info;
    std::vector<std::string> names;
    std::ranges::transform(all_cases(options, backend), std::back_inserter(names), &Case::name);
    return {{"id", info.id},
            {"name", info.name},
            {"driver", info.driver},
            {"cases", names},
            {"untried", untried_candidates(backend->capabilities())}};
  } catch (const Error& error) {
    return {{"error", error.what()}};
  }
}

void serve_request(const std::string& text, const os::SendLine& send) {
  const Message request = Message::parse(text);
  SuiteOptions options{
      .device = request.at("device"), .seed = request.at("seed"), .strict = request.at("strict")};
  if (request.contains("dump")) options.dump = os::unpacked_path(request.at("dump"));
  if (!request.contains("cases")) return send(os::line_of(survey_in_child(options)));

  const BackendPtr backend = open_tested_device(options);
  const std::vector<Case> cases = all_cases(options, backend);
  for (const std::string& name : request.at("cases").get<std::vector<std::string>>()) {
    const Outcome outcome = run_case(options, *std::ranges::find(cases, name, &Case::name), backend);
    send(os::line_of({{"status", outcome.status}, {"detail", outcome.detail}}));
  }
}

}  // namespace

os::ChildWork child_work() { return {"conform", serve_request}; }

DeviceSurvey survey_device(const SuiteOptions& options) {
  os::ChildProcess child(child_work(), request_for(options, std::nullopt));
  const std::optional<std::string> line =
      child.next_line(Seconds(std::max(options.timeout_seconds, least_seconds_to_open)));
  if (!line) fail<DeviceError>("cannot open the device {}: the attempt {}", options.device, child.fate());
  const Message reply = Message::parse(*line);
  if (reply.contains("error")) throw DeviceError(reply.at("error").get<std::string>());
  return {reply.at("id"), reply.at("name"), reply.at("driver"), reply.at("cases"), reply.at("untried")};
}

void run_cases(const SuiteOptions& options, const std::vector<std::string>& names,
               const std::function<bool(const CaseResult&)>& on_result) {
  // One child runs all the cases that are left. If it dies, a new one goes on with the next.
  for (std::size_t next = 0; next < names.size();) {
    os::ChildProcess child(child_work(), request_for(options, std::span(names).subspan(next)));
    for (bool is_alive = true; is_alive && next < names.size(); ++next) {
      const auto start = std::chrono::steady_clock::now();
      const std::optional<std::string> line = child.next_line(Seconds(options.timeout_seconds));
      const Seconds taken = std::chrono::steady_clock::now() - start;
      is_alive = line.has_value();
      const Outcome outcome = outcome_from(line, child);
      if (!on_result(
              {names[next], case_status(options, names[next], outcome), outcome.detail, taken.count()}))
        return;
    }
  }
}

std::optional<bool> update_feature(const DeviceSurvey& survey, const std::string& feature,
                                   const std::vector<CaseResult>& results) {
  const std::string prefix = fmt::format("variant/{}/", feature);
  const auto is_own = [&](const std::string& name) { return name.starts_with(prefix); };
  const auto count = [&](CaseResult::Status status) {
    return std::ranges::count_if(
        results, [&](const CaseResult& result) { return result.status == status && is_own(result.name); });
  };
  const bool all_passed = count(CaseResult::pass) == std::ranges::count_if(survey.cases, is_own);
  const bool one_failed = count(CaseResult::fail) + count(CaseResult::expected_fail) > 0;
  if (!all_passed && !one_failed) return std::nullopt;

  TuningFile file({}, {.name = survey.name, .driver = survey.driver});
  const bool changed = all_passed ? file.checked.insert(feature).second : file.checked.erase(feature) > 0;
  if (!changed) return std::nullopt;
  file.save();
  return all_passed;
}

}  // namespace anygpu::detail::conform

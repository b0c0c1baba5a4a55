#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "anygpu/export.hpp"
#include "anygpu/types/session.hpp"
#include "os/child_pipe.hpp"

// What `anygpu conform` and `anygpu ops` call. It is exported from the library, but is no part of the public
// API.
namespace anygpu::detail::conform {

struct SuiteOptions {
  std::string device = "auto";
  std::uint32_t seed = 1;
  double timeout_seconds = 120;  ///< For each case.
  /// Turns off every cache and workaround that could hide a driver's fault.
  bool strict = false;
  /// The folder that keeps the kernel sources and inputs of the cases that fail.
  std::optional<std::filesystem::path> dump;
  std::function<bool(const std::string& name)> is_expected_to_fail;
};

struct DeviceSurvey {
  std::string id;
  std::string name;
  std::string driver;
  std::vector<std::string> cases;
  std::vector<std::string> untried_features;  ///< The candidates that stay off until their cases have passed.
};

struct CaseResult {
  enum Status : std::uint8_t { pass, fail, unsupported, expected_fail, unexpected_pass };
  std::string name;
  Status status = pass;
  std::string detail;
  double seconds = 0;
};

// These two use the driver only in child processes, so that its crash or hang fails just one case. The
// calling process must not have opened a device, since a driver's threads do not survive a fork.
ANYGPU_API DeviceSurvey survey_device(const SuiteOptions& options);
/// `names` must come from the survey's cases. `on_result` hears of each as it ends, and says whether to go
/// on.
ANYGPU_API void run_cases(const SuiteOptions& options, const std::vector<std::string>& names,
                          const std::function<bool(const CaseResult&)>& on_result);
/// What those children do, for os::serve_if_child.
ANYGPU_API os::ChildWork child_work();

/// Turns an untried feature on in the device's tuning file if all its cases passed, and off if one failed.
/// Returns its new state if that changed. Throws Error if the file cannot be read or written.
ANYGPU_API std::optional<bool> update_feature(const DeviceSurvey& survey, const std::string& feature,
                                              const std::vector<CaseResult>& results);

struct OpStatus {
  /// A structural op needs no kernel. A host op falls back to the host.
  enum Status : std::uint8_t { native, structural, host };
  std::string family;
  std::string kind;
  Status status = native;
  std::string reason;  ///< Why it falls back.
};

/// Where the options' preferred device would run a typical use of each op kind.
ANYGPU_API std::vector<OpStatus> op_statuses(const SessionOptions& options);

}  // namespace anygpu::detail::conform

#pragma once

#include <string>
#include <vector>

#include "arguments.hpp"
#include "report.hpp"

// The part of `anygpu conform` that touches the driver, all of it in worker processes.
namespace anygpu::cli {

struct Survey {
  std::string device;
  std::string name;
  std::string driver;
  std::vector<std::string> cases;
  std::vector<std::string> untried;  ///< The candidates that stay off until their cases have passed.
};

Survey survey_device(const Arguments& arguments);

/// For each case in turn: its name, status (pass, fail or unsupported), detail and seconds.
void run_cases(const Arguments& arguments, const std::vector<std::string>& names,
               const std::function<void(Json)>& report);

}  // namespace anygpu::cli

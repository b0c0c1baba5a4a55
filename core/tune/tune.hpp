#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "anygpu/session.hpp"

// What `anygpu tune` calls. It is exported from the library, but is no part of the public API.
namespace anygpu::detail {

struct TuneReport {
  /// There is one for each distinct matrix multiplication or convolution that the budget reached.
  struct Result {
    std::string signature;
    int uses = 0;        ///< How often the model has it.
    int tried = 0;       ///< How many different variants were timed, the default among them.
    std::string winner;  ///< A candidate's name, or "default".
    double default_seconds = 0;
    double best_seconds = 0;
  };

  /// A candidate that did not compile, or that gave a wrong result.
  struct Rejection {
    std::string candidate;
    std::string signature;
    std::string reason;
  };

  std::string device;
  std::filesystem::path file;
  bool is_complete = false;  ///< False if the budget ran out.
  std::vector<Result> results;
  std::vector<Rejection> rejections;
};

/// Times the candidate kernel variants on the graph's matrix multiplications and convolutions, and stores the
/// fastest in the device's tuning file, where later sessions find them. No new candidate is tried after
/// `budget_seconds`.
ANYGPU_API TuneReport tune(const Graph& graph, const NamedData& inputs, const SessionOptions& options,
                           double budget_seconds,
                           const std::function<void(const std::string&)>& on_progress = {});

}  // namespace anygpu::detail

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "anygpu/session.hpp"

// What `anygpu check` calls. It is exported from the library, but is no part of the public API.
namespace anygpu::detail {

/// Errors are relative, in the L2 norm. One is infinite if the shapes differ, or if only one side has a NaN
/// or an infinity somewhere.
struct CheckReport {
  struct NodeError {
    std::string name;
    std::string op;
    double error = 0;
  };

  std::string device;
  std::vector<double> output_errors;  ///< In the order of the graph's outputs.
  bool agrees = false;                ///< Whether all of those are within the tolerance.
  /// The first node whose error is not. It is sought only if the outputs disagree. If there is none even so,
  /// the fault lies in fusion, since comparing every node's result keeps the nodes apart.
  std::optional<NodeError> first_node;
};

/// Runs the graph on the options' preferred device and on the host, and compares the results.
ANYGPU_API CheckReport check_against_host(const Graph& graph, const NamedData& inputs,
                                          const SessionOptions& options, double tolerance,
                                          const std::function<void(const std::string&)>& on_progress = {});

}  // namespace anygpu::detail

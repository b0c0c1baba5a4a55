#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "anygpu/anygpu.hpp"

namespace anygpu::cli {

/// Flags that the parser accepted but that make no sense. The exit status is 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A float input gets (pixel * scale - mean) / deviation. The lists have one entry, or one for each channel.
struct ImageScaling {
  double scale = 1.0 / 255;
  std::vector<double> mean{0};
  std::vector<double> deviation{1};
};

struct ConformArguments {
  std::vector<std::string> filters;
  std::pair<int, int> shard{1, 1};
  std::uint32_t seed = 1;
  double timeout = 120;
  std::optional<std::filesystem::path> expected_failures;
  std::optional<std::filesystem::path> junit;
  std::optional<std::filesystem::path> dump;
  bool list = false;
  bool strict = false;
};

struct ProfileArguments {
  std::optional<std::filesystem::path> save;
  std::optional<std::filesystem::path> trace;
  std::optional<std::filesystem::path> html;
  std::filesystem::path before;
  std::filesystem::path after;
  std::size_t top = 25;
  bool remeasure = false;
};

struct ReportArguments {
  std::vector<std::string> devices;
  std::vector<std::filesystem::path> models;
  std::filesystem::path output = "anygpu-report.txt";
  double budget = 300;  ///< In seconds.
};

constexpr int usual_runs = 20;

/// The largest relative L2 error at which a device agrees with the host.
inline double usual_tolerance(const std::string& precision) { return precision == "f16-math" ? 2e-2 : 1e-4; }

struct Arguments {
  std::filesystem::path model;
  std::optional<std::string> signature;
  std::vector<std::string> input_shapes;  ///< NAME=1x128
  SessionOptions session;
  std::vector<std::string> inputs;  ///< NAME=FILE
  std::vector<std::string> shapes;  ///< NAME=1x128
  ImageScaling scaling;
  std::optional<std::filesystem::path> output_dir;
  std::optional<std::filesystem::path> labels;
  ConformArguments conform;
  ProfileArguments profile;
  ReportArguments report;
  std::optional<int> runs;
  std::optional<std::int64_t> prompt;  ///< In tokens.
  std::optional<double> tolerance;
  double budget = 60;  ///< In seconds.
  bool json = false;
};

void devices_command(const Arguments& arguments);
void run_command(const Arguments& arguments);
void bench_command(const Arguments& arguments);
void profile_command(const Arguments& arguments);
void compare_command(const Arguments& arguments);
void inspect_command(const Arguments& arguments);
void check_command(const Arguments& arguments);
void tune_command(const Arguments& arguments);
void ops_command(const Arguments& arguments);
void conform_command(const Arguments& arguments);
void report_command(const Arguments& arguments);

}  // namespace anygpu::cli

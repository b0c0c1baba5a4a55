#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "anygpu/session.hpp"

namespace anygpu {

struct ProfileOptions {
  SessionOptions session;  ///< Its warnings go into the profile instead of to standard error.
  int runs = 20;           ///< Warm runs, from 1 to 10,000. They follow one first run.
  bool remeasure = false;  ///< Measures the devices' ceilings even if they are cached.
  std::function<void(const std::string&)> on_progress;
  /// A decoder whose caches are left out of the inputs runs with a state that holds this many tokens.
  std::int64_t past_tokens = 0;
  LoadOptions load = {};  ///< For a model that is given by its path.
};

/// Where the time of a model goes. The saved JSON has the same fields.
struct ANYGPU_API Profile {
  /// The best that short built-in kernels reach.
  struct Ceilings {
    double gflops = 0;  ///< In float32.
    double gigabytes_per_second = 0;
    double launch_us = 0;
  };

  struct Device {
    std::string id;
    std::string name;
    std::string driver;
    bool has_timestamps = false;  ///< If not, each launch was fenced and timed by the host's clock.
    Ceilings ceilings;
    std::int64_t peak_bytes = 0;
  };

  struct Launch {
    std::vector<std::string> nodes;  ///< The one that it mainly computes, then those fused or folded into it.
    std::string op;                  ///< Of the first node.
    bool is_helper = false;          ///< A layout copy or a partial result, on behalf of that node.
    std::string device;
    std::string kernel;
    std::string variant;
    std::string shapes;
    int group_size = 0;       ///< 0 on the host.
    std::int64_t groups = 0;  ///< Work-groups. 0 on the host, and in a profile that was saved without them.
    double calls = 0;         ///< In each warm run.
    double median_ms = 0;
    double spread_ms = 0;  ///< Between the quartiles.
    std::int64_t flops = 0;
    std::int64_t bytes = 0;
    std::string bound;  ///< The ceiling that allows the least speed: "arithmetic", "bandwidth" or "launch".
    double share = 0;   ///< Of the speed that the arithmetic and bandwidth ceilings allow.
    std::map<std::string, double> statistics;  ///< The driver's own, such as registers and spills.
  };

  /// One kind of activity. The parts, of which the last is the remainder, add up to the wall time.
  struct Part {
    std::string name;
    std::int64_t first_count = 0;
    double first_ms = 0;  ///< From loading to the end of the first run.
    double warm_ms = 0;   ///< The mean over the warm runs.
  };

  struct Event {
    std::string category;  ///< "run", "kernel" or a part's name.
    std::string name;
    int run = 0;      ///< 0 until the first run ends.
    int launch = -1;  ///< For a kernel, its position in `launches`.
    std::int64_t start_ns = 0;
    std::int64_t duration_ns = 0;
  };

  struct MemorySample {
    std::string device;
    std::int64_t time_ns = 0;
    std::int64_t bytes = 0;
  };

  /// The time in a warm run of the launches that have a node first.
  struct Change {
    std::string node;
    std::string op;
    double before_ms = 0;
    double after_ms = 0;
    std::string note;  ///< Why one side has no time, or how its device or kernels differ.
  };

  /// Opens a session of its own and runs it, with the upload of the inputs and the download of the outputs.
  static Profile measure(const std::filesystem::path& model, const NamedData& inputs,
                         const ProfileOptions& options = {});
  static Profile measure(const Graph& graph, const NamedData& inputs, const ProfileOptions& options = {});

  /// Reads what `json` wrote. Throws InputError for anything else, or for a version that it does not know.
  static Profile parse(std::string_view json);
  std::string json() const;
  /// In Chrome's trace format, for Perfetto.
  std::string trace() const;
  /// One page that needs no other file.
  std::string html() const;

  /// Node by node, the largest change first.
  std::vector<Change> compare(const Profile& after) const;

  std::string model;  ///< The file's name, if there is one.
  int runs = 0;
  double first_ms = 0;
  double warm_ms = 0;
  std::vector<Device> devices;   ///< The preferred one first.
  std::vector<Launch> launches;  ///< Those of the warm runs, the costliest first.
  std::vector<Part> parts;
  std::vector<Placement> fallbacks;
  std::vector<std::string> warnings;
  std::vector<Event> events;
  std::vector<MemorySample> memory;
};

}  // namespace anygpu

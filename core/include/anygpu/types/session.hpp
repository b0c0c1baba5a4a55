#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "anygpu/types/device.hpp"

namespace anygpu {

struct SessionOptions {
  /// "auto", "opencl[:N]", "vulkan[:N]", "host", or several in order of preference, joined by commas.
  std::string device = "auto";
  /// When false, whatever the first device cannot do is an error.
  bool fallback = true;
  /// With "f16", a GPU device stores the inputs of GEMMs and convolutions as float16. Arithmetic stays in
  /// float32. With "f16-math" it also multiplies in float16, if it can.
  std::string precision = "f32";
  DeviceOptions device_options;
  /// Told once of each fallback. Empty: warnings go to standard error.
  std::function<void(const std::string&)> on_warning;
  /// A Loop that would go on longer fails the run.
  std::int64_t max_loop_iterations = 1'000'000;
  /// Fixed-point rescaling rounds once, as in a LiteRT built with TFLITE_SINGLE_ROUNDING, instead of twice.
  bool single_rounding = false;
};

struct StateOptions {
  /// The most tokens that its caches hold, for which room is then taken at once. By default they grow, up to
  /// the context length of a GGUF file.
  std::optional<std::int64_t> capacity;
  /// Maps each output to the input that it becomes in the next run. By default, `present.*` goes to
  /// `past_key_values.*`.
  std::optional<std::map<std::string, std::string>> carry;
};

struct RunOptions {
  /// Asked between submissions, on the thread that runs. If it says yes, the run throws CancelledError.
  std::function<bool()> should_stop;
  /// Told on the same thread how many kernels are built, of those that the run is so far known to lack.
  std::function<void(std::size_t built, std::size_t total)> on_progress = {};
};

/// What a session holds on all its devices, without its states.
struct MemoryUse {
  std::uint64_t weight_bytes = 0;
  std::uint64_t working_bytes = 0;  ///< For intermediate tensors, inputs and outputs.
  std::size_t plans = 0;
};

/// Where one node of the graph runs.
struct Placement {
  std::string node;
  std::string op;
  std::string device;  ///< Empty if the node needs no kernel.
  std::string reason;
};

}  // namespace anygpu

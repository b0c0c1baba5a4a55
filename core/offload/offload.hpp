#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "anygpu/session.hpp"

// What the plug-ins for other runtimes call. It is exported from the library, but is no part of the public
// API.
namespace anygpu::detail {

/// Some nodes of another runtime's graph, written as an ONNX or TFLite model so that the reader of that
/// format maps their ops.
struct Excerpt {
  struct Weight {
    std::span<const std::byte> bytes;
    std::filesystem::path file = {};  ///< That holds them at `offset`, if one is known to.
    std::size_t offset = 0;
  };

  std::string model;
  std::vector<Weight> weights;  ///< The model refers to them by their positions.
};

/// A device, and the options of its sessions.
class ANYGPU_API Offload {
 public:
  /// Throws InputError for an option that is unknown or has a wrong value.
  Offload(const std::map<std::string, std::string>& options,
          std::function<void(const std::string&)> on_warning);

  /// A dry run on the device alone, with 1 for each size that is open.
  Support query(const Excerpt& excerpt) const;

  /// Its inputs take any shapes. It reads the weights where they lie.
  static Graph borrowing_graph(const Excerpt& excerpt);
  /// The same for weights that their runtime is about to free. It maps them from files, so that they take no
  /// memory once they are on the device.
  Graph owning_graph(const Excerpt& excerpt) const;

  Session open(const Graph& graph) const { return {device_, graph, options_}; }

 private:
  SessionOptions options_;
  Device device_;
};

/// Plans a run, and returns the shapes of its outputs unless only the run can tell.
ANYGPU_API std::optional<std::vector<Shape>> plan_run(Session& session,
                                                      const std::vector<TensorType>& inputs);

/// These take and give elements as ONNX stores them, with several in a byte if they are small. The tensor may
/// borrow the bytes.
ANYGPU_API Tensor from_packed(DataType type, const Shape& shape, std::span<const std::byte> bytes);
ANYGPU_API void read_packed(const Tensor& tensor, std::span<std::byte> bytes);

}  // namespace anygpu::detail

#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "anygpu/ops.hpp"
#include "anygpu/tensor.hpp"
#include "anygpu/types/load.hpp"
#include "anygpu/types/metadata.hpp"
#include "anygpu/types/port.hpp"

namespace anygpu {

namespace detail {
struct Model;
}  // namespace detail

/// A network of ops, tied to no device. Copies are independent and share their weights.
class ANYGPU_API Graph {
 public:
  /// A tensor of the graph that returned it.
  enum class Value : std::int32_t {};

  Graph();

  /// Opens an ONNX, GGUF, TFLite, .rten or oneDNN Graph JSON file, told apart by content. It stays mapped
  /// while the graph or a session of it lives.
  static Graph load(const std::filesystem::path& path);
  static Graph load(const std::filesystem::path& path, const LoadOptions& options);
  /// Reads a model from a copy of `bytes`.
  static Graph parse(std::span<const std::byte> bytes);
  static Graph parse(std::span<const std::byte> bytes, const LoadOptions& options);

  Value add_input(std::string name, DataType type, std::vector<Dimension> shape,
                  Quantization quantization = {});
  Value add_constant(const Tensor& tensor);
  /// Returns the op's first result.
  Value add(const Op& op, const std::vector<Value>& inputs, std::string name = {});
  /// The same for an op with several results.
  std::vector<Value> add_all(const Op& op, const std::vector<Value>& inputs, std::string name = {});
  void add_output(std::string name, Value value);

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  /// The keys of a GGUF file, or the `metadata_props` of an ONNX one. Empty for others.
  Metadata metadata() const;

 private:
  friend struct detail::Access;
  detail::Model& edit();

  std::shared_ptr<detail::Model> model_;
};

}  // namespace anygpu

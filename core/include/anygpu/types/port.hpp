#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "anygpu/types/tensor.hpp"

namespace anygpu {

/// One axis of a declared shape: a fixed size, or any size under an optional name.
struct Dimension {
  Dimension() = default;
  Dimension(std::int64_t fixed_size) : size(fixed_size) {}
  explicit Dimension(std::string symbol) : name(std::move(symbol)) {}

  std::optional<std::int64_t> size;
  std::string name;
};

/// What a graph declares about an input or output. Either may be left open.
struct Port {
  std::string name;
  std::optional<DataType> type;
  std::optional<std::vector<Dimension>> shape;
  bool is_sequence = false;  ///< Of tensors that each have this type and shape.
  Quantization quantization = {};
};

/// A declared shape as text, such as "[batch, 3, 224, 224]".
ANYGPU_API std::string to_string(const std::vector<Dimension>& shape);

}  // namespace anygpu

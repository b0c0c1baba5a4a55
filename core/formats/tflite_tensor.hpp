#pragma once

#include "anygpu/types/port.hpp"
#include "base/constant.hpp"
#include "base/encoding.hpp"
#include "formats/flat_table.hpp"

namespace anygpu::detail {

/// Where a model's tensors have their data.
struct TfliteBuffers {
  const SharedBytes& file;
  std::vector<FlatTable> tables;
  std::span<const SharedBytes> lent;  ///< Of a model that a plug-in wrote, in place of the tables.

  SharedBytes at(Index buffer) const;
};

/// What a TFLite file says of one tensor.
struct TfliteTensor {
  TfliteTensor(const FlatTable& table, const TfliteBuffers& buffers);

  /// Makes weights that are quantised in blocks a float32 constant in the blocked form. Their scales are
  /// among the subgraph's other tensors.
  void apply_blocks(const FlatTable& table, const std::vector<TfliteTensor>& tensors);

  Port port() const;
  /// With the sizes that it has until it is resized.
  Port fixed_port() const {
    return {name, encoding.type, std::vector<Dimension>(shape.begin(), shape.end())};
  }

  std::string name;
  Encoding encoding;
  Shape shape;
  std::vector<Dimension> dimensions;
  bool is_variable;
  ConstantPtr constant;  ///< Null if it has no data.
  /// Why its element type is unsupported, if it is. Then it has neither an encoding nor a constant.
  std::optional<std::string> refusal;
  bool is_complex =
      false;  ///< Such a tensor is refused too, except between the ops that take it as two real ones.
};

}  // namespace anygpu::detail

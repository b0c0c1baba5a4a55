#pragma once

#include "anygpu/types/port.hpp"
#include "base/constant.hpp"
#include "base/encoding.hpp"
#include "formats/flat_table.hpp"

namespace anygpu::detail {

/// What a TFLite file says of one tensor.
struct TfliteTensor {
  /// `buffers` are the model's, and lie in `file`.
  TfliteTensor(const FlatTable& table, const std::vector<FlatTable>& buffers, const SharedBytes& file);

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

#pragma once

#include "anygpu/types/port.hpp"
#include "base/constant.hpp"
#include "base/encoding.hpp"
#include "base/fail.hpp"
#include "formats/flat_table.hpp"

namespace anygpu::detail {

/// What a TFLite file says of one tensor.
struct TfliteTensor {
  /// `buffers` are the model's, and lie in `file`.
  TfliteTensor(const FlatTable& table, const std::vector<FlatTable>& buffers, const SharedBytes& file);

  Port port() const { return {name, encoding.type, dimensions, false, encoding.quantization}; }

  std::string name;
  Encoding encoding;
  Shape shape;
  std::vector<Dimension> dimensions;
  bool is_variable;
  ConstantPtr constant;  ///< Null if it has no data.
};

/// Item `index` of one of the file's lists. Throws ModelError, naming `what`, if there is none.
template <class T>
const T& listed(const std::vector<T>& list, Index index, std::string_view what) {
  if (index < 0 || index >= std::ssize(list)) {
    fail<ModelError>("expected a {} index below {}, found {}", what, list.size(), index);
  }
  return list[index];
}

}  // namespace anygpu::detail

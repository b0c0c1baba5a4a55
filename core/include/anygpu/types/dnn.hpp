#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "anygpu/types/tensor.hpp"

namespace anygpu::dnn {

/// Equal ids are the same tensor. The op that writes it describes it, or else the ops that read it do.
struct LogicalTensor {
  std::int64_t id = 0;
  std::optional<DataType> type;  ///< Empty: that of the writing op's first input.
  std::optional<Shape> shape;    ///< Inferred where it is empty or a size is below 0.
  Shape strides;                 ///< In elements. Empty: row-major.
  bool operator==(const LogicalTensor&) const = default;
};

using Attribute = std::variant<bool, std::int64_t, float, std::string, Shape, std::vector<float>>;

/// Kinds and attributes have oneDNN's names, meanings and defaults. "Wildcard" is an op that the framework
/// keeps, and "End" marks its one input as an output.
struct Op {
  std::int64_t id = 0;
  std::string kind;
  std::vector<LogicalTensor> inputs;
  std::vector<LogicalTensor> outputs;
  std::map<std::string, Attribute> attributes;
  std::string name;
};

}  // namespace anygpu::dnn

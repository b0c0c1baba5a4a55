#pragma once

#include <map>
#include <optional>
#include <string>

#include "anygpu/types/tensor.hpp"

namespace anygpu {

struct LoadOptions {
  /// Of a TFLite file. Its names are then those of the ports. By default the first subgraph is read.
  std::optional<std::string> signature;
  /// Shapes to use in place of those that the file declares for these inputs.
  std::map<std::string, Shape> input_shapes;
};

}  // namespace anygpu

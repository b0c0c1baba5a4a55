#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "anygpu/types/port.hpp"

namespace anygpu::detail {

struct OnnxPort {
  Port port;
  bool is_optional = false;
  std::optional<std::string> refusal;  ///< Why its type is unsupported, if it is.
};

/// Reads a ValueInfoProto.
OnnxPort read_onnx_port(std::string_view message);

}  // namespace anygpu::detail

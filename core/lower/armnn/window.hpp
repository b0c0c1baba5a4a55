#pragma once

#include "base/fail.hpp"
#include "lower/common/call.hpp"
#include "lower/common/geometry.hpp"

namespace anygpu::detail {

/// From a layer's attributes. TFLite's "padding" is 0 for SAME and 1 for VALID.
inline WindowRule layer_window(const Call& in) {
  const auto pair = [&](const std::string& name) {
    return Shape{in.integer(name + "_y", 1), in.integer(name + "_x", 1)};
  };
  const Index padding = in.integer("padding", 1);
  if (padding != 0 && padding != 1)
    fail<ModelError>("expected the padding SAME or VALID, found number {}", padding);
  return {in.node().find<Index>("size_x") ? pair("size") : Shape{},
          pair("stride"),
          pair("dilation"),
          in.node().get("pads", Shape(4)),
          padding == 0 ? "SAME_UPPER" : "NOTSET",
          in.flag("ceiling") ? WindowRule::up_unless_in_padding : WindowRule::down};
}

}  // namespace anygpu::detail

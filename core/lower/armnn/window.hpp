#pragma once

#include "base/fail.hpp"
#include "lower/common/call.hpp"
#include "lower/common/geometry.hpp"

namespace anygpu::detail {

/// From the attributes of a convolution or a pool.
inline WindowRule layer_window(const Call& in) {
  enum Padding : std::uint8_t { same, valid };  // Numbered as in TFLite's schema.
  const auto pair = [&](const std::string& name) {
    return Shape{in.integer(name + "_y", 1), in.integer(name + "_x", 1)};
  };
  const Index padding = in.integer("padding", valid);
  if (padding != same && padding != valid)
    fail<ModelError>("'padding' is neither SAME nor VALID, so the model is damaged");
  return {in.node().find<Index>("size_x") ? pair("size") : Shape{},
          pair("stride"),
          pair("dilation"),
          in.node().get("pads", Shape(4)),
          padding == same ? "SAME_UPPER" : "NOTSET",
          in.flag("ceiling") ? WindowRule::up_unless_in_padding : WindowRule::down};
}

}  // namespace anygpu::detail

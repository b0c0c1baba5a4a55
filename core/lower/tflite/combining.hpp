#pragma once

#include "lower/common/call.hpp"

namespace anygpu::detail {

/// The function that the attribute "combine" names. Empty for "replace".
inline std::optional<Fn> combining_function(const Call& in) {
  const std::string_view name = in.choice("combine", {"add", "mul", "min", "max", "replace"});
  if (name == "replace") return std::nullopt;
  return name == "add" ? Fn::add : name == "mul" ? Fn::mul : name == "min" ? Fn::min : Fn::max;
}

}  // namespace anygpu::detail

#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "lower/common/call.hpp"

namespace anygpu::detail {

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct OpRow {
  std::string_view kind;
  std::size_t required_inputs;
  std::size_t most_inputs;
  std::string_view attributes;              ///< Those that the lowering handles, separated by spaces.
  Outputs (*lower)(const Call&) = nullptr;  ///< Null for control, which runtime/control.cpp carries out.
};

}  // namespace anygpu::detail

#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "anygpu/error.hpp"

namespace anygpu::detail {

template <class Kind, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

/// Inside a catch block: throws the same kind of error again, as "context: message".
[[noreturn]] void rethrow_within(std::string_view context);

}  // namespace anygpu::detail

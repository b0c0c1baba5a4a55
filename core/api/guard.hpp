#pragma once

#include <new>
#include <stdexcept>

#include "anygpu/error.hpp"

namespace anygpu::detail {

/// A file can ask for any amount of memory, and callers are promised that they need to catch only Error.
template <class Action>
auto guarding_memory(Action action) {
  constexpr const char* message = "there is not enough memory for this model and these inputs";
  try {
    return action();
  } catch (const std::bad_alloc&) {
    throw UnsupportedError(message);
  } catch (const std::length_error&) {
    throw UnsupportedError(message);
  }
}

}  // namespace anygpu::detail

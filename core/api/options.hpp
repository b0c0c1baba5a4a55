#pragma once

#include "anygpu/types/session.hpp"

namespace anygpu::detail {

/// Throws InputError for a value that is out of range. If the options have no `on_warning`, the result has
/// one that prints to standard error.
SessionOptions checked_options(SessionOptions options);

}  // namespace anygpu::detail

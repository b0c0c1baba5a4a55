#pragma once

#include <span>

#include "ir/function.hpp"

namespace anygpu::detail {

/// Whether `add_joined_columns` takes these two constant matrices, which may be the same one.
bool can_join_columns(const View& a, const View& b, const Function& function);

/// Adds a constant that holds these matrices side by side. Its key follows from theirs, and nothing is copied
/// until it is uploaded.
View add_joined_columns(std::span<const View> matrices, Function& function);

}  // namespace anygpu::detail

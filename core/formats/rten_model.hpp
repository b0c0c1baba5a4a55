#pragma once

#include <string_view>

#include "base/bytes.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

/// V2 starts with a magic number. V1 has none, and is known by its root table.
bool is_rten(std::string_view bytes);

/// Weights are not copied: they refer to the file's bytes.
Model read_rten_model(const SharedBytes& file);

}  // namespace anygpu::detail

#pragma once

#include "anygpu/types/dnn.hpp"

namespace anygpu::detail {

/// Whether the bytes start as a JSON object does.
bool is_json(std::string_view bytes);

std::vector<dnn::Op> read_onednn_json(std::string_view text);

}  // namespace anygpu::detail

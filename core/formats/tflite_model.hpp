#pragma once

#include "base/bytes.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

bool is_tflite(std::string_view bytes);

/// Weights are not copied unless they are sparse: they refer to the file's bytes.
Model read_tflite_model(const SharedBytes& file, const std::optional<std::string>& signature,
                        std::span<const SharedBytes> lent = {});

}  // namespace anygpu::detail

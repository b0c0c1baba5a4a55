#pragma once

#include "base/bytes.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

bool is_tflite(std::string_view bytes);

/// Weights of 32 bits or more are not copied: they refer to the file's bytes.
Model read_tflite_model(const SharedBytes& file, const std::optional<std::string>& signature,
                        std::span<const SharedBytes> lent = {});

}  // namespace anygpu::detail

#pragma once

#include <filesystem>
#include <optional>

#include "graph/model.hpp"

namespace anygpu::detail {

inline bool is_gguf(std::string_view bytes) { return bytes.starts_with("GGUF"); }

/// A GGUF file holds no graph, so this writes out its architecture as an exporter would.
Model read_gguf_model(const SharedBytes& bytes, const std::optional<std::filesystem::path>& path);

}  // namespace anygpu::detail

#pragma once

#include <filesystem>
#include <span>

#include "anygpu/types/load.hpp"
#include "graph/model.hpp"

// These tell the format by the content. They do not check the nodes, which may be of unknown kinds.
namespace anygpu::detail {

Model read_model_file(const std::filesystem::path& path, const LoadOptions& options);
/// The model keeps a copy of the bytes.
Model read_model_bytes(std::span<const std::byte> bytes, const LoadOptions& options);

}  // namespace anygpu::detail

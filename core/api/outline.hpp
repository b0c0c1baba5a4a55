#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "anygpu/types/load.hpp"
#include "anygpu/types/port.hpp"

// What `anygpu inspect` calls for a model that Graph::load refuses. It is exported from the library, but is
// no part of the public API.
namespace anygpu::detail {

struct ModelOutline {
  struct Entry {
    std::string name;
    std::string op;
    /// Why the node is refused whatever its shapes, starting with "unsupported: " or "invalid: ". Else empty.
    std::string refusal;
  };

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Entry> nodes;  ///< The nodes of a subgraph follow the node that holds it.
};

/// Throws as Graph::load does if the file cannot be read, but not for a node that anygpu refuses.
ANYGPU_API ModelOutline outline_model(const std::filesystem::path& path, const LoadOptions& options);

}  // namespace anygpu::detail

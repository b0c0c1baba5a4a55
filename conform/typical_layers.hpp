#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "anygpu/session.hpp"

// What `anygpu report` times. It is exported from the library, but is no part of the public API.
namespace anygpu::detail::conform {

/// One or two for each family of kernels, at sizes that models have. The names give the sizes.
ANYGPU_API std::vector<std::string> typical_layer_names();

struct TypicalLayer {
  Graph graph;
  NamedData inputs;
};

ANYGPU_API TypicalLayer typical_layer(std::string_view name);

}  // namespace anygpu::detail::conform

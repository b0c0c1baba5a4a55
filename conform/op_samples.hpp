#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "anygpu/session.hpp"
#include "graph/model.hpp"

namespace anygpu::detail::conform {

struct OpSample {
  Model model;
  NamedData inputs;
};

/// A small, typical use of an op kind, with seeded inputs. The op is the model's last node.
OpSample sample_of(std::string_view kind, std::uint32_t seed);

}  // namespace anygpu::detail::conform

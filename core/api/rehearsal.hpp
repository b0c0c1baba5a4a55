#pragma once

#include "anygpu/session.hpp"
#include "api/carried.hpp"

// The inputs on which Session::prepare runs a model.
namespace anygpu::detail {

/// Zeros of the given shapes, or else of those that the model fixes. Caches and optionals that have no shape
/// are left out, and so is what a decoder supplies itself. Throws InputError for any other that has none.
NamedData zeros_for(const Model& model, const std::vector<Carried>& caches,
                    const std::map<std::string, Shape>& shapes);

}  // namespace anygpu::detail

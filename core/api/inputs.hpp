#pragma once

#include <set>
#include <vector>

#include "anygpu/session.hpp"

namespace anygpu::detail {

/// Throws InputError unless the tensors have the ports' names, types and fixed sizes.
void check_inputs(const std::vector<const Port*>& ports, const NamedData& inputs,
                  const std::set<std::string, std::less<>>& optional);

/// For messages.
std::string quoted_names(const std::vector<Port>& ports);

/// Throws InputError if one named dimension has two sizes. Exporters reuse names carelessly, so this serves
/// only to explain a failure.
void check_symbols_agree(const std::vector<Port>& ports, const NamedData& inputs);

}  // namespace anygpu::detail

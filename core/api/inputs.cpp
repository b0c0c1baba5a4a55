#include "api/inputs.hpp"

#include <algorithm>

#include "api/values.hpp"
#include "base/encoding.hpp"
#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

std::string names_of(const std::vector<const Port*>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port* port : ports) names.push_back(fmt::format("'{}'", port->name));
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

void check_input(const Port& port, const Tensor& tensor) {
  if (port.type && tensor.type() != *port.type) {
    fail<InputError>("input '{}': expected the type {}, found {}", port.name, name_of(*port.type),
                     name_of(tensor.type()));
  }
  const Quantization& given = tensor.quantization();
  if (!given.scales.empty() && !port.quantization.scales.empty() &&
      !mean_the_same(given, port.quantization)) {
    fail<InputError>("input '{}': expected {}, found {}", port.name, describe(port.quantization),
                     describe(given));
  }
  const auto fits = [](const Dimension& dimension, Index size) {
    return dimension.size.value_or(size) == size;
  };
  if (port.shape && !port.is_sequence && !std::ranges::equal(*port.shape, tensor.shape(), fits)) {
    fail<InputError>("input '{}': expected the shape {}, found {}", port.name, to_string(*port.shape),
                     describe(tensor.shape()));
  }
}

}  // namespace

std::string quoted_names(const std::vector<Port>& ports) {
  std::vector<const Port*> all;
  all.reserve(ports.size());
  for (const Port& port : ports) all.push_back(&port);
  return names_of(all);
}

void check_inputs(const std::vector<const Port*>& ports, const NamedData& inputs,
                  const std::set<std::string, std::less<>>& optional) {
  std::map<std::string_view, const Port*> named;
  for (const Port* port : ports) named.emplace(port->name, port);
  for (const auto& [name, data] : inputs) {
    const Port* port = named[name];
    if (!port) fail<InputError>("the model has no input named '{}'; it takes {}", name, names_of(ports));
    const auto* sequence = std::get_if<std::vector<Tensor>>(&data);
    if (port->is_sequence != (sequence != nullptr)) {
      fail<InputError>("input '{}': expected a {}, found a {}", name, sequence ? "tensor" : "sequence",
                       sequence ? "sequence" : "tensor");
    }
    // Like other runtimes, this lets the tensors of a sequence have any shapes.
    for (const Tensor& tensor : tensors_in(data)) check_input(*port, tensor);
  }
  for (const Port* port : ports) {
    if (!inputs.contains(port->name) && !optional.contains(port->name)) {
      fail<InputError>("input '{}' is missing; the model takes {}", port->name, names_of(ports));
    }
  }
}

void check_symbols_agree(const std::vector<Port>& ports, const NamedData& inputs) {
  std::map<std::string, std::pair<Index, std::string>> first_seen;
  for (const Port& port : ports) {
    if (!port.shape || port.is_sequence || !inputs.contains(port.name)) continue;
    const std::vector<Dimension>& declared = *port.shape;
    for (std::size_t axis = 0; axis < declared.size(); ++axis) {
      const std::string& symbol = declared[axis].name;
      if (symbol.empty()) continue;
      const Index size = std::get<Tensor>(inputs.at(port.name)).shape()[axis];
      const auto& [expected, source] = first_seen.try_emplace(symbol, size, port.name).first->second;
      if (size != expected) {
        fail<InputError>("input '{}': the dimension '{}' is {} here, but {} in input '{}'", port.name, symbol,
                         size, expected, source);
      }
    }
  }
}

}  // namespace anygpu::detail

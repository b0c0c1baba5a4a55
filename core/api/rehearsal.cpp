#include "api/rehearsal.hpp"

#include <algorithm>

#include "api/inputs.hpp"
#include "api/prompts.hpp"
#include "api/values.hpp"
#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

std::optional<Shape> fixed_shape(const Port& port) {
  if (!port.shape) return std::nullopt;
  Shape shape;
  for (const Dimension& dimension : *port.shape) {
    if (!dimension.size) return std::nullopt;
    shape.push_back(*dimension.size);
  }
  return shape;
}

Data zeros_like(const Port& port, const Shape& shape) {
  if (std::ssize(shape) > max_rank || std::ranges::any_of(shape, [](Index size) { return size < 0; }))
    fail<InputError>("input '{}': no tensor can have the shape {}", port.name, describe(shape));
  const Tensor zeros = tensor_of(Datum::zeros(port.type.value_or(DataType::float32), shape));
  return port.is_sequence ? Data(std::vector{zeros}) : zeros;
}

}  // namespace

NamedData zeros_for(const Model& model, const std::vector<Carried>& caches,
                    const std::map<std::string, Shape>& shapes) {
  NamedData zeros;
  for (const auto& [name, shape] : shapes) {
    const auto port = std::ranges::find(model.inputs, name, &Port::name);
    if (port == model.inputs.end())
      fail<InputError>("the model has no input named '{}'; it takes {}", name, quoted_names(model.inputs));
    zeros.emplace(name, zeros_like(*port, shape));
  }
  std::set<std::string> left_out(model.optional_ports.begin(), model.optional_ports.end());
  for (const Carried& cache : caches) left_out.insert(model.inputs[cache.input].name);
  const auto is_given = [&](const Carried& cache) { return shapes.contains(model.inputs[cache.input].name); };
  if (!caches.empty() && std::ranges::none_of(caches, is_given)) {
    for (const auto& [name, data] : with_usual_inputs(zeros, model.inputs, 0)) left_out.insert(name);
  }
  for (const Port& port : model.inputs) {
    if (zeros.contains(port.name) || left_out.contains(port.name)) continue;
    const std::optional<Shape> shape = fixed_shape(port);
    if (!shape)
      fail<InputError>("input '{}' has sizes that the model leaves open, so give its shape", port.name);
    zeros.emplace(port.name, zeros_like(port, *shape));
  }
  return zeros;
}

}  // namespace anygpu::detail

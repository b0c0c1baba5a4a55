#include "api/destinations.hpp"

#include <algorithm>

#include "api/access.hpp"
#include "api/inputs.hpp"
#include "api/values.hpp"
#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

bool share_memory(const Tensor& a, const Tensor& b) {
  const Buffer& first = *Access::buffer(a);
  const Buffer& second = *Access::buffer(b);
  if (first.callers_handle() || second.callers_handle())
    return first.callers_handle() == second.callers_handle();
  if (!first.is_borrowed() || !second.is_borrowed()) return false;
  const auto starts_within = [](const Buffer& inner, const Buffer& outer, const Tensor& tensor) {
    return reinterpret_cast<std::uintptr_t>(inner.mapped()) -
               reinterpret_cast<std::uintptr_t>(outer.mapped()) <
           tensor.element_count() * size_of(tensor.type());
  };
  return a.element_count() > 0 && b.element_count() > 0 &&
         (starts_within(first, second, b) || starts_within(second, first, a));
}

}  // namespace

void check_destinations(const NamedTensors& outputs, const std::vector<Port>& ports,
                        const NamedData& inputs) {
  for (const auto& [name, tensor] : outputs) {
    if (std::ranges::count(ports, name, &Port::name) == 0)
      fail<InputError>("the run has no output named '{}'; it gives {}", name, quoted_names(ports));
    if (Access::buffer(tensor)->loan() != Loan::writable)
      fail<InputError>("output '{}': the tensor is immutable; a run writes only into one made by `wrap`",
                       name);
    for (const auto& [other, data] : inputs) {
      for (const Tensor& input : tensors_in(data)) {
        if (share_memory(tensor, input)) fail<InputError>("output '{}' overlaps the input '{}'", name, other);
      }
    }
    for (const auto& [other, output] : outputs) {
      if (other < name && share_memory(tensor, output))
        fail<InputError>("output '{}' overlaps the output '{}'", name, other);
    }
  }
}

Destinations destinations_in(const Model& model, const NamedTensors& outputs) {
  Destinations destinations;
  for (std::size_t i = 0; i < model.outputs.size() && !outputs.empty(); ++i) {
    const auto given = outputs.find(model.outputs[i].name);
    if (given != outputs.end()) destinations.tensors.emplace(model.output_values[i], datum_of(given->second));
  }
  return destinations;
}

void deliver(const RunValue& value, const Tensor& destination, const std::string& name) {
  const auto* result = std::get_if<Datum>(&value);
  if (!result)
    fail<InputError>("output '{}' is a sequence or an empty optional, which no tensor can take", name);
  if (result->type != destination.type() || result->layout.shape != destination.shape()) {
    fail<InputError>("output '{}': the run gives {} {}, but the tensor for it is {} {}", name,
                     name_of(result->type), describe(result->layout.shape), name_of(destination.type()),
                     describe(destination.shape()));
  }
  const BufferPtr& target = Access::buffer(destination);
  if (result->buffer == target) return;
  transfer({result->in_buffer().buffer.get(), 0}, {target.get(), 0},
           destination.element_count() * size_of(destination.type()));
}

}  // namespace anygpu::detail

#include "api/destinations.hpp"

#include <algorithm>
#include <tuple>

#include "api/access.hpp"
#include "api/inputs.hpp"
#include "api/values.hpp"
#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

/// The caller's memory under a tensor. A buffer of a driver counts as one byte, at the address of its handle.
struct Extent {
  bool is_handle = false;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  bool is_output = false;
  std::string_view name;
};

void add_extent(std::vector<Extent>& extents, const Tensor& tensor, bool is_output, std::string_view name) {
  const Buffer& buffer = *Access::buffer(tensor);
  if (const auto handle = reinterpret_cast<std::uintptr_t>(buffer.callers_handle())) {
    extents.push_back({true, handle, handle + 1, is_output, name});
  } else if (buffer.is_borrowed() && tensor.element_count() > 0) {
    const auto start = reinterpret_cast<std::uintptr_t>(buffer.mapped());
    extents.push_back(
        {false, start, start + tensor.element_count() * size_of(tensor.type()), is_output, name});
  }
}

/// Only inputs may overlap each other.
void check_apart(std::vector<Extent> extents) {
  std::ranges::sort(extents, {},
                    [](const Extent& each) { return std::tie(each.is_handle, each.start, each.name); });
  Extent last_output;
  Extent furthest_input;
  for (const Extent& extent : extents) {
    const auto starts_within = [&](const Extent& earlier) {
      return earlier.is_handle == extent.is_handle && extent.start < earlier.end;
    };
    if (extent.is_output && starts_within(furthest_input))
      fail<InputError>("output '{}' overlaps the input '{}'", extent.name, furthest_input.name);
    if (starts_within(last_output)) {
      if (extent.is_output)
        fail<InputError>("output '{}' overlaps the output '{}'", extent.name, last_output.name);
      fail<InputError>("output '{}' overlaps the input '{}'", last_output.name, extent.name);
    }
    if (extent.is_output) {
      last_output = extent;
    } else if (!starts_within(furthest_input) || extent.end > furthest_input.end) {
      furthest_input = extent;
    }
  }
}

}  // namespace

void check_destinations(const NamedTensors& outputs, const std::vector<Port>& ports,
                        const NamedData& inputs) {
  std::vector<std::string_view> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.emplace_back(port.name);
  std::ranges::sort(names);
  std::vector<Extent> extents;
  extents.reserve(outputs.size() + inputs.size());
  for (const auto& [name, tensor] : outputs) {
    if (!std::ranges::binary_search(names, name))
      fail<InputError>("the run has no output named '{}'; it gives {}", name, quoted_names(ports));
    if (Access::buffer(tensor)->loan() != Loan::writable)
      fail<InputError>("output '{}': the tensor is immutable; a run writes only into one made by `wrap`",
                       name);
    add_extent(extents, tensor, true, name);
  }
  for (const auto& [name, data] : inputs) {
    for (const Tensor& input : tensors_in(data)) add_extent(extents, input, false, name);
  }
  check_apart(std::move(extents));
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

#include "api/values.hpp"

#include "api/access.hpp"
#include "base/fail.hpp"

namespace anygpu::detail {

Datum datum_of(const Tensor& tensor) {
  return {{tensor.type(), Layout::row_major(tensor.shape())}, Access::buffer(tensor)};
}

Tensor tensor_of(const Datum& datum) {
  return Access::tensor(datum.type, datum.layout.shape, datum.in_buffer().owned().buffer);
}

RunValue from_public(const Data& data) {
  if (const auto* tensor = std::get_if<Tensor>(&data)) return datum_of(*tensor);
  Sequence items;
  for (const Tensor& item : std::get<std::vector<Tensor>>(data)) items.push_back(datum_of(item));
  return items;
}

Data to_public(const RunValue& value, const Port& port) {
  if (std::holds_alternative<EmptyOptional>(value)) {
    if (!port.type) fail<ModelError>("the output '{}' is an empty optional, but declares no type", port.name);
    return port.is_sequence ? Data(tensor_of(Datum::zeros(*port.type, {0}))) : std::vector<Tensor>();
  }
  if (const auto* datum = std::get_if<Datum>(&value)) return tensor_of(*datum);
  std::vector<Tensor> items;
  for (const Datum& item : std::get<Sequence>(value)) items.push_back(tensor_of(item));
  return items;
}

}  // namespace anygpu::detail

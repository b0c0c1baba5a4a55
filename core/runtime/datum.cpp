#include "runtime/datum.hpp"

#include "api/access.hpp"
#include "base/fail.hpp"
#include "device/registry.hpp"
#include "runtime/program.hpp"

namespace anygpu::detail {

Datum Datum::of(const Tensor& tensor) {
  return {{tensor.type(), Layout::row_major(tensor.shape())}, Access::buffer(tensor)};
}

Datum Datum::of(const ConstantPtr& constant) {
  return {{constant->type, Layout::row_major(constant->shape), constant}};
}

Tensor Datum::tensor() const {
  if (!constant) return Access::tensor(type, layout.shape, buffer);
  const std::size_t size = size_of(storage_type(type));
  const BufferPtr copy = plain_host()->allocate(padded_bytes(layout.count() * size));
  copy_elements(constant->data.span().data(), layout, copy->mapped(), Layout::row_major(layout.shape), size);
  return Access::tensor(type, layout.shape, copy);
}

Datum Datum::downloaded() const {
  return constant ? *this : Datum{{type, layout, download(*buffer, type, layout.count())}};
}

Shape Datum::integers() const {
  const ConstantPtr values = downloaded().constant;
  Shape result = all_axes(layout.count());
  for (Index& position : result) position = values->at<Index>(layout.offset_of(position));
  return result;
}

Index Datum::integer() const {
  if (layout.count() != 1 || is_float(type)) {
    fail<ModelError>("expected one integer or bool, found {} {}", name_of(type), describe(layout.shape));
  }
  return integers()[0];
}

Datum Datum::reshaped(const Shape& shape) const {
  const std::optional<Layout> strided = constant ? layout.reshaped(shape) : std::nullopt;
  return {{type, strided.value_or(Layout::row_major(shape)), constant}, buffer};
}

std::vector<Tensor> tensors_in(const Data& data) {
  const auto* tensor = std::get_if<Tensor>(&data);
  return tensor ? std::vector{*tensor} : std::get<std::vector<Tensor>>(data);
}

RunValue from_public(const Data& data) {
  if (const auto* tensor = std::get_if<Tensor>(&data)) return Datum::of(*tensor);
  Sequence items;
  for (const Tensor& item : std::get<std::vector<Tensor>>(data)) items.push_back(Datum::of(item));
  return items;
}

Data to_public(const RunValue& value) {
  if (const auto* datum = std::get_if<Datum>(&value)) return datum->tensor();
  std::vector<Tensor> items;
  for (const Datum& item : std::get<Sequence>(value)) items.push_back(item.tensor());
  return items;
}

}  // namespace anygpu::detail

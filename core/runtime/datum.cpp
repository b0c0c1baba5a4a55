#include "runtime/datum.hpp"

#include "base/fail.hpp"
#include "runtime/program.hpp"
#include "runtime/registry.hpp"

namespace anygpu::detail {

Datum Datum::of(const ConstantPtr& constant) {
  return {{constant->type, Layout::row_major(constant->shape), constant}};
}

Datum Datum::in_buffer() const {
  if (!constant) return *this;
  const std::size_t size = size_of(storage_type(type));
  const BufferPtr copy = plain_host()->allocate(padded_bytes(layout.count() * size));
  copy_elements(constant->data.span().data(), layout, copy->mapped(), Layout::row_major(layout.shape), size);
  return {{type, Layout::row_major(layout.shape)}, copy};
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
    fail<ModelError>("expected a single integer or bool, found a {} tensor of shape {}", name_of(type),
                     describe(layout.shape));
  }
  return integers()[0];
}

Datum Datum::reshaped(const Shape& shape) const {
  const std::optional<Layout> strided = constant ? layout.reshaped(shape) : std::nullopt;
  return {{type, strided.value_or(Layout::row_major(shape)), constant}, buffer};
}

}  // namespace anygpu::detail

#include "runtime/datum.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "runtime/program.hpp"
#include "runtime/registry.hpp"

namespace anygpu::detail {

Datum Datum::of(const ConstantPtr& constant) {
  return {{constant->type, Layout::row_major(constant->shape), constant}};
}

Datum Datum::zeros(DataType type, const Shape& shape) {
  const std::size_t bytes = bytes_for(writable_form(type), element_count(shape));
  const BufferPtr buffer = plain_host()->allocate(padded_bytes(bytes));
  std::fill_n(buffer->mapped(), bytes, std::byte{0});
  return {{type, Layout::row_major(shape)}, buffer};
}

void Datum::copy_to(const Datum& whole, const Layout& part) const {
  const DataType form = writable_form(type);
  const BufferPtr source = constant ? in_buffer().buffer : buffer;
  if (part.count() == 0) return;
  const Layout from = constant ? Layout::row_major(layout.shape) : layout;
  std::vector<std::byte> downloaded(source->mapped() ? 0 : bytes_for(form, from.extent().second));
  source->read(0, downloaded);
  copy_elements(form, source->mapped() ? source->mapped() : downloaded.data(), from, form,
                whole.buffer->mapped(), part);
}

Datum Datum::part(Index axis, Index first, Index count) const {
  Shape shape = layout.shape;
  shape[axis] = count;
  Datum result = zeros(type, shape);
  const Index kept = std::min(count, layout.size(axis) - first);
  Datum{{type, layout.sliced(axis, first, kept), constant}, buffer}.copy_to(
      result, result.layout.sliced(axis, 0, kept));
  return result;
}

Datum Datum::in_buffer() const {
  if (!constant) return *this;
  const DataType form = writable_form(type);
  const Layout dense = Layout::row_major(layout.shape);
  const BufferPtr copy = plain_host()->allocate(padded_bytes(bytes_for(form, layout.count())));
  if (constant->blocks) {
    for (Index i = 0; i < layout.count(); ++i) {
      const auto value = constant->at<float>(layout.offset_of(i));
      convert({DataType::float32, reinterpret_cast<const std::byte*>(&value)}, {form, copy->mapped(), i}, 1);
    }
  } else {
    copy_elements(constant->form, constant->bytes().data(), layout, form, copy->mapped(), dense);
  }
  return {{type, dense}, copy};
}

Datum Datum::copied_to(Backend& backend) const {
  const std::size_t bytes = bytes_for(writable_form(type), layout.count());
  const Datum copy{{type, layout}, backend.allocate(padded_bytes(bytes))};
  transfer({buffer.get(), 0}, {copy.buffer.get(), 0}, bytes);
  return copy;
}

Datum Datum::owned() const { return buffer && buffer->is_borrowed() ? copied_to(*buffer->backend()) : *this; }

Datum Datum::downloaded() const {
  return constant ? *this : Datum{{type, layout, download(*buffer, writable_form(type), layout.count())}};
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
  if (constant || !buffer->mapped()) return integers()[0];
  return load_as<Index>(writable_form(type), buffer->mapped(), 0);
}

Datum Datum::reshaped(const Shape& shape) const {
  const std::optional<Layout> strided = constant ? layout.reshaped(shape) : std::nullopt;
  return {{type, strided.value_or(Layout::row_major(shape)), constant}, buffer};
}

void Stack::push(const Datum& item) {
  if (count_ == 0) std::tie(type_, shape_) = std::tie(item.type, item.layout.shape);
  if (item.type != type_ || item.layout.shape != shape_) {
    fail<ModelError>("a scan output must keep its type and shape, but it is first {} {} and then {} {}",
                     name_of(type_), describe(shape_), name_of(item.type), describe(item.layout.shape));
  }
  const std::size_t bytes = bytes_for(writable_form(type_), item.layout.count());
  const std::size_t used = count_++ * bytes;
  if (!buffer_ || buffer_->size() < padded_bytes(used + bytes)) {
    const BufferPtr larger = plain_host()->allocate(padded_bytes(2 * used + bytes));
    if (buffer_) larger->write(0, {buffer_->mapped(), used});
    buffer_ = larger;
  }
  item.in_buffer().buffer->read(0, {buffer_->mapped() + used, bytes});
}

Datum Stack::stacked() const { return {{type_, Layout::row_major(joined({count_}, shape_))}, buffer_}; }

}  // namespace anygpu::detail

#pragma once

#include <vector>

#include "conform/number.hpp"
#include "ir/function.hpp"

// What the primitives mean, written as plainly as possible: one element at a time, in double precision.
// It shares no code with the selector, the kernels or the host device.
namespace anygpu::detail::conform {

using Array = std::vector<Number>;

inline void put_number(std::byte* array, DataType form, Index index, Number value) {
  visit_compute_type(form, [&]<class T>(T computed) {
    computed = value.as<T>();
    convert({data_type_of<T>(), reinterpret_cast<const std::byte*>(&computed)}, {form, array, index}, 1);
  });
}

inline Number get_number(const std::byte* array, DataType form, Index index) {
  return visit_compute_type(form, [&]<class T>(T) { return Number(load_as<T>(form, array, index)); });
}

/// `arrays` has one entry for each storage.
void run_reference(const Instruction& instruction, std::vector<Array>& arrays);

/// A scalar function whose value has the compute type `type` and whose first argument has `argument`.
Number reference_function(Fn fn, DataType type, DataType argument, const std::array<Number, 3>& args);

/// Calls `visit(coordinates)` for every element of a shape, in row-major order.
template <class Visit>
void for_each_element(const Shape& shape, Visit visit) {
  Shape at(shape.size());
  for (Index left = element_count(shape); left > 0; --left) {
    visit(at);
    for (Index axis = std::ssize(shape) - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

inline Index offset_at(const Layout& layout, const Shape& at) {
  Index offset = layout.offset;
  for (Index axis = 0; axis < layout.rank(); ++axis) offset += at[axis] * layout.strides[axis];
  return offset;
}

}  // namespace anygpu::detail::conform

#pragma once

#include "base/data_type.hpp"
#include "base/shape.hpp"

// An array's form says how its elements lie in memory. It is a DataType whose elements are packed, the first
// in the lowest bits. It need not be the type of the tensors that view the array, but it holds their values
// exactly: a float32 tensor that was cast from bytes may still have the form uint8.
namespace anygpu::detail {

inline std::size_t bytes_for(DataType form, Index count) { return ceil_div(count * bits_of(form), 8); }

/// The form in which kernels write a type, and in which a Tensor holds it. No two elements share a byte.
DataType writable_form(DataType type);
/// The form in which kernels read a weight that a file holds in this one.
DataType readable_form(DataType form);

/// Evenly spaced elements of an array, which may be unaligned.
template <class Byte>
struct Elements {
  DataType form;
  Byte* array;
  Index first = 0;
  Index step = 1;
};

/// Every value must be exact in the form that it goes to, except that float16 rounds to the nearest.
void convert(const Elements<const std::byte>& from, const Elements<std::byte>& to, Index count);

template <class T>
T load_as(DataType form, const std::byte* array, Index index) {
  return visit_compute_type(form, [&]<class Computed>(Computed value) {
    if (!is_narrow(form)) return saturating_cast<T>(load_element<Computed>(array, index));
    convert({form, array, index}, {compute_type(form), reinterpret_cast<std::byte*>(&value)}, 1);
    return saturating_cast<T>(value);
  });
}

/// Whether a narrow form has this value.
bool holds_exactly(DataType form, float value);

}  // namespace anygpu::detail

// NumPy's own DLPack refuses the types that it lacks, so these relabel an array as unsigned integers and
// back.
#include "dlpack_bindings.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <algorithm>

#include "anygpu/error.hpp"
#include "anygpu/types/tensor.hpp"

namespace nb = nanobind;

namespace anygpu {
namespace {

using AnyArray = nb::ndarray<nb::ro>;

struct DlpackType {
  DataType type;
  std::uint8_t code;  ///< DLDataTypeCode.

  nb::dlpack::dtype dtype() const { return {code, static_cast<std::uint8_t>(8 * size_of(type)), 1}; }
};

constexpr std::uint8_t unsigned_code = 1;

/// DLPack packs the types of less than a byte, which tensors do not.
constexpr DlpackType dlpack_types[] = {{DataType::int8, 0},
                                       {DataType::int16, 0},
                                       {DataType::int32, 0},
                                       {DataType::int64, 0},
                                       {DataType::uint8, 1},
                                       {DataType::uint16, 1},
                                       {DataType::uint32, 1},
                                       {DataType::uint64, 1},
                                       {DataType::float16, 2},
                                       {DataType::float32, 2},
                                       {DataType::float64, 2},
                                       {DataType::bfloat16, 4},
                                       {DataType::boolean, 6},
                                       {DataType::float8_e4m3, 10},
                                       {DataType::float8_e4m3fnuz, 11},
                                       {DataType::float8_e5m2, 12},
                                       {DataType::float8_e5m2fnuz, 13},
                                       {DataType::float8_e8m0, 14}};

/// The result keeps the array alive.
template <class... Traits>
nb::object relabelled(const AnyArray& array, nb::dlpack::dtype dtype) {
  const nb::capsule owner(new AnyArray(array),
                          [](void* held) noexcept { delete static_cast<AnyArray*>(held); });
  const std::vector<std::size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return nb::cast(nb::ndarray<Traits...>(const_cast<void*>(array.data()), shape.size(), shape.data(), owner,
                                         array.stride_ptr(), dtype, nb::device::cpu::value));
}

std::pair<DataType, nb::object> from_dlpack(const AnyArray& array) {
  const auto* found = std::ranges::find(dlpack_types, array.dtype(), &DlpackType::dtype);
  if (found == std::end(dlpack_types)) {
    throw InputError("no tensor has DLPack's type " + std::to_string(array.dtype().code) + " of " +
                     std::to_string(array.dtype().bits) + " bits");
  }
  return {found->type, relabelled<nb::numpy, nb::ro>(array, {unsigned_code, array.dtype().bits, 1})};
}

nb::object to_dlpack(const AnyArray& array, DataType type, bool is_read_only) {
  const auto* found = std::ranges::find(dlpack_types, type, &DlpackType::type);
  if (found == std::end(dlpack_types))
    throw nb::buffer_error(
        ("DLPack cannot hold " + std::string(name_of(type)) + " with an element in each byte").c_str());
  return is_read_only ? relabelled<nb::array_api, nb::ro>(array, found->dtype())
                      : relabelled<nb::array_api>(array, found->dtype());
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("from_dlpack", from_dlpack, nb::arg().noconvert());
  module.def("to_dlpack", to_dlpack);
}

}  // namespace anygpu

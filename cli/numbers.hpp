#pragma once

#include <vector>

#include "anygpu/anygpu.hpp"
#include "base/data_type.hpp"

// Tensors of any type, by way of float64.
namespace anygpu::cli {

using detail::is_float;

inline Tensor cast_on_host(const Tensor& tensor, DataType type) {
  return launch(Device("host"), op::Cast{type}, {tensor});
}

inline std::vector<double> numbers_of(const Tensor& tensor) {
  return cast_on_host(tensor, DataType::float64).values<double>();
}

inline Tensor tensor_of(const std::vector<double>& numbers, DataType type, const Shape& shape) {
  return cast_on_host(Tensor(shape, numbers), type);
}

}  // namespace anygpu::cli

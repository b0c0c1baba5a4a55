#pragma once

#include <algorithm>
#include <vector>

#include "anygpu/session.hpp"

// Helpers for tensors of any type. They need only the public API, so the command can use them too.
namespace anygpu::detail {

/// A lone tensor counts as a sequence of one.
inline std::vector<Tensor> tensors_in(const Data& data) {
  const auto* tensor = std::get_if<Tensor>(&data);
  return tensor ? std::vector{*tensor} : std::get<std::vector<Tensor>>(data);
}

inline Tensor cast_on_host(const Tensor& tensor, DataType type) {
  return launch(Device("host"), op::Cast{type}, {tensor});
}

inline std::vector<double> numbers_of(const Tensor& tensor) {
  return cast_on_host(tensor, DataType::float64).values<double>();
}

inline Tensor tensor_from_numbers(const std::vector<double>& numbers, DataType type, const Shape& shape) {
  return cast_on_host(Tensor(shape, numbers), type);
}

/// Reads an output as a caller would, so that a timed run pays for it. `scratch` is kept between runs.
inline void download_and_discard(const Data& output, std::vector<std::byte>& scratch) {
  for (const Tensor& tensor : tensors_in(output)) {
    const std::size_t bytes = tensor.element_count() * size_of(tensor.type());
    scratch.resize(std::max(scratch.size(), bytes));
    tensor.read(tensor.type(), std::span(scratch).first(bytes));
  }
}

}  // namespace anygpu::detail

#pragma once

#include "base/shape.hpp"

namespace anygpu::detail {

/// From ONNX's TensorProto.DataType, which Cast's attribute uses too. Throws UnsupportedError for the rest.
DataType from_onnx_type(Index code);
Index to_onnx_type(DataType type);

}  // namespace anygpu::detail

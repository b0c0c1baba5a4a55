#pragma once

#include "formats/onnx_tensor.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

/// Weights are not copied: they refer to the source's bytes.
Model read_onnx_model(OnnxSource source);

}  // namespace anygpu::detail

#pragma once

#include "anygpu/session.hpp"
#include "runtime/datum.hpp"

// Conversions between the public tensors and the values that the runtime passes around.
namespace anygpu::detail {

Datum datum_of(const Tensor& tensor);
Tensor tensor_of(const Datum& datum);

RunValue from_public(const Data& data);
Data to_public(const RunValue& value);

/// A lone tensor counts as a sequence of one.
std::vector<Tensor> tensors_in(const Data& data);

}  // namespace anygpu::detail

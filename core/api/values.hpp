#pragma once

#include "anygpu/session.hpp"
#include "api/tensors.hpp"
#include "runtime/datum.hpp"

// Conversions between the public tensors and the values that the runtime passes around.
namespace anygpu::detail {

Datum datum_of(const Tensor& tensor);
Tensor tensor_of(const Datum& datum);

RunValue from_public(const Data& data);
Data to_public(const RunValue& value, const Port& port);

}  // namespace anygpu::detail

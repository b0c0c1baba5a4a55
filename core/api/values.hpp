#pragma once

#include "anygpu/session.hpp"
#include "api/tensors.hpp"
#include "runtime/datum.hpp"

// Conversions between the public tensors and the values that the runtime passes around.
namespace anygpu::detail {

Datum datum_of(const Tensor& tensor);
Tensor tensor_of(const Datum& datum);

/// The size of a tensor as its caller holds it. Throws if no tensor can have the shape.
std::size_t checked_bytes(DataType type, const Shape& shape);
/// A tensor at the start of a buffer that is the caller's. Throws InputError if it does not fit.
Tensor wrapping(DataType type, Shape shape, BufferPtr buffer);

RunValue from_public(const Data& data);
Data to_public(const RunValue& value, const Port& port);

}  // namespace anygpu::detail

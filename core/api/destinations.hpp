#pragma once

#include "anygpu/session.hpp"
#include "runtime/interpreter.hpp"

// The tensors of the caller's that a run writes its outputs into.
namespace anygpu::detail {

/// Throws InputError unless each is named like one of the `ports`, may be written, and has its memory to
/// itself.
void check_destinations(const NamedTensors& outputs, const std::vector<Port>& ports, const NamedData& inputs);

Destinations destinations_in(const Model& model, const NamedTensors& outputs);

/// Copies the value there, unless the run has written it. Throws InputError if its type or shape differs.
void deliver(const RunValue& value, const Tensor& destination, const std::string& name);

}  // namespace anygpu::detail

#pragma once

#include "ir/function.hpp"

namespace anygpu::detail {

/// The contents of a constant storage. They lie in `scratch` unless they are the constant's own bytes.
std::span<const std::byte> contents_of(const Storage& storage, std::vector<std::byte>& scratch);

}  // namespace anygpu::detail

#pragma once

#include "device/backend.hpp"
#include "device/kernel_cache.hpp"

namespace anygpu::detail {

/// Runs a small GEMM with an epilogue, and throws DeviceError unless the result is exact.
void self_test(const BackendPtr& backend);

/// Skips it if this process or the cache has seen the device and driver pass.
void self_test_once(const BackendPtr& backend, const KernelCache& cache);

}  // namespace anygpu::detail

#pragma once

#include "anygpu/types/session.hpp"
#include "device/backend.hpp"
#include "device/kernel_cache.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail {

/// Runs a small GEMM with an epilogue, and throws DeviceError unless the result is exact.
void self_test(const BackendPtr& backend);

/// Skips it if this process or the cache has seen the device and driver pass.
void self_test_once(const BackendPtr& backend, const KernelCache& cache);

/// The device with its tuning for a session. Its matrix cores are used only if they pass a self-test too.
Target checked_target(const BackendPtr& backend, const SessionOptions& options);

}  // namespace anygpu::detail

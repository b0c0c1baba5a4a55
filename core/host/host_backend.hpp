#pragma once

#include "device/backend.hpp"

namespace anygpu::detail {

/// The CPU as a device. `threads` is as for ThreadPool.
BackendPtr open_host(int threads);

/// The caller's memory as a buffer of a host. `owner` is kept for as long as the buffer.
BufferPtr borrow_memory(BackendPtr host, std::span<std::byte> memory, std::shared_ptr<const void> owner,
                        Loan loan);

/// Whether the host may read whole vectors up to the end of an array of so many bytes.
bool has_slack(const Buffer& buffer, std::size_t bytes);

}  // namespace anygpu::detail

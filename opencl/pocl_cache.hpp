#pragma once

#include <string>
#include <string_view>

namespace anygpu::detail::opencl {

/// PoCL fails without saying why if it cannot write its own cache, as under a read-only home folder. If that
/// is so for this driver, gives a clause to append to the message, and otherwise nothing.
std::string cache_fault_of(std::string_view driver);

}  // namespace anygpu::detail::opencl

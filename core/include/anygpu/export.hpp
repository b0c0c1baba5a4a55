#pragma once

#define ANYGPU_API __attribute__((visibility("default")))

namespace anygpu::detail {
struct Access;
}  // namespace anygpu::detail

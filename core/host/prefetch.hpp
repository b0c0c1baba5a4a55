#pragma once

#include <hwy/cache_control.h>

namespace anygpu::detail::host {

inline constexpr int first_level_cache = 3;
inline constexpr int second_level_cache = 2;

/// Highway's own has no choice of cache, and g++ cannot compile it without optimisation once fmt has been
/// included.
template <int Locality = first_level_cache>
HWY_INLINE void prefetch_line(const void* address) {
#if HWY_COMPILER_MSVC
  hwy::Prefetch(address);
#else
  __builtin_prefetch(address, 0, Locality);
#endif
}

}  // namespace anygpu::detail::host

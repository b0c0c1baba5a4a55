// The vectors of one instruction set. Highway's guard lets this file in once for each.
#if defined(ANYGPU_SIMD_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef ANYGPU_SIMD_VECTORS
#undef ANYGPU_SIMD_VECTORS
#else
#define ANYGPU_SIMD_VECTORS
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "base/shape.hpp"

// Elsewhere Highway's conversions of float16 neither round nor keep infinities.
#undef ANYGPU_CONVERTS_FLOAT16
#define ANYGPU_CONVERTS_FLOAT16 ((HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64)

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> floats;
inline constexpr hn::ScalableTag<std::int32_t> integers;
inline constexpr Index lanes = hn::MaxLanes(floats);
using Vector = hn::Vec<decltype(floats)>;
using Integers = hn::Vec<decltype(integers)>;

/// As many lanes of a narrower type.
template <class T>
inline constexpr hn::Rebind<T, decltype(floats)> narrow_lanes;

HWY_INLINE Vector all(float value) { return hn::Set(floats, value); }
HWY_INLINE Vector all_of(float value) { return all(value); }
HWY_INLINE Integers all_of(std::int32_t value) { return hn::Set(integers, value); }

HWY_INLINE Vector load(const float* at) { return hn::LoadU(floats, at); }
HWY_INLINE Vector load(const hwy::float16_t* at) {
  return hn::PromoteTo(floats, hn::LoadU(narrow_lanes<hwy::float16_t>, at));
}
HWY_INLINE Integers load(const std::int32_t* at) { return hn::LoadU(integers, at); }
template <class Narrow>
HWY_INLINE Integers load(const Narrow* at) {
  return hn::PromoteTo(integers, hn::LoadU(narrow_lanes<Narrow>, at));
}

HWY_INLINE void store(Vector value, float* at) { hn::StoreU(value, floats, at); }
HWY_INLINE void store(Integers value, std::int32_t* at) { hn::StoreU(value, integers, at); }
template <class Wide, class Narrow>
HWY_INLINE void store(Wide value, Narrow* at) {
  hn::StoreU(hn::DemoteTo(narrow_lanes<Narrow>, value), narrow_lanes<Narrow>, at);
}

template <class T, class Lanes>
HWY_INLINE void store_first(Lanes values, T* at, Index count) {
  if (count >= lanes) return store(values, at);
  std::array<T, lanes> all_lanes;
  store(values, all_lanes.data());
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // Elsewhere a masked store may write its neighbours back.
  using Bits = hwy::MakeUnsigned<T>;
  hn::BlendedStore(hn::LoadU(narrow_lanes<Bits>, reinterpret_cast<const Bits*>(all_lanes.data())),
                   hn::FirstN(narrow_lanes<Bits>, count), narrow_lanes<Bits>, reinterpret_cast<Bits*>(at));
#else
  std::copy_n(all_lanes.data(), count, at);
#endif
}

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

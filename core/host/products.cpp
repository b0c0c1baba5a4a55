// Highway compiles this file once for each instruction set.
#include "host/products.hpp"

#include "host/prefetch.hpp"
#include "host/simd_targets.hpp"
#include "os/processor.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/products.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "host/simd_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {
namespace {

// A multiplier says how a tile multiplies. It takes each element in `parts`, which `left` and `right`
// extract.

struct FloatMultiplier {
  static constexpr int parts = 1;
  static HWY_INLINE Vector left(float value, int) { return all(value); }
  static HWY_INLINE Vector right(const float* at, int) { return load(at); }
  static HWY_INLINE Vector right(const Half* at, int) {
    return load(reinterpret_cast<const hwy::float16_t*>(at));
  }
  static HWY_INLINE Vector add(Vector sum, Vector a, Vector b) { return hn::MulAdd(a, b, sum); }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
constexpr hn::Repartition<std::int16_t, decltype(integers)> shorts;

/// x86 multiplies pairs of shorts and adds each pair.
HWY_INLINE Integers add_pairs(Integers sum, Integers a, Integers b) {
#if HWY_TARGET == HWY_AVX3_DL
  // Highway 1.0 checks the CPU for VNNI, but does not enable its intrinsics.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#else
  Integers unused = sum;
  return hn::ReorderWidenMulAccumulate(integers, hn::BitCast(shorts, a), hn::BitCast(shorts, b), sum, unused);
#endif
}

/// The second of each pair is zero on the right.
struct Int16Multiplier {
  static constexpr int parts = 1;
  static HWY_INLINE Integers left(std::int32_t value, int) { return all_of(value); }
  static HWY_INLINE Integers right(const std::int32_t* at, int) { return hn::And(load(at), all_of(0xffff)); }
  static HWY_INLINE Integers right(const std::int16_t* at, int) {
    return load(reinterpret_cast<const std::uint16_t*>(at));
  }
  static HWY_INLINE Integers add(Integers sum, Integers a, Integers b) { return add_pairs(sum, a, b); }
};

/// The even bytes, then the odd ones. The instruction that takes all four at once would saturate.
struct ByteMultiplier {
  static constexpr int parts = 2;
  static HWY_INLINE Integers left(Words word, int part) {
    return hn::And(hn::ShiftRightSame(all_of(word), 8 * part), all_of(0x00ff00ff));
  }
  static HWY_INLINE Integers right(const Words* at, int part) {
    return hn::BitCast(integers,
                       hn::ShiftRight<8>(hn::BitCast(shorts, hn::ShiftLeftSame(load(at), 8 - 8 * part))));
  }
  static HWY_INLINE Integers add(Integers sum, Integers a, Integers b) { return add_pairs(sum, a, b); }
};
#else
struct Int16Multiplier {
  static constexpr int parts = 1;
  static HWY_INLINE Integers left(std::int32_t value, int) { return all_of(value); }
  template <class Weight>
  static HWY_INLINE Integers right(const Weight* at, int) {
    return load(at);
  }
  static HWY_INLINE Integers add(Integers sum, Integers a, Integers b) { return hn::Add(sum, hn::Mul(a, b)); }
};

struct ByteMultiplier : Int16Multiplier {
  static constexpr int parts = 4;
  static HWY_INLINE Integers left(Words word, int part) {
    return all_of(HWY_ARCH_X86 ? word >> 8 * part & 255 : word << (24 - 8 * part) >> 24);
  }
  static HWY_INLINE Integers right(const Words* at, int part) {
    return hn::ShiftRight<24>(hn::ShiftLeftSame(load(at), 24 - 8 * part));
  }
};
#endif

/// Four bytes by four in one instruction.
struct DotMultiplier {
  [[maybe_unused]] static constexpr int parts = 1;
  static HWY_INLINE Integers left(Words word, int) { return all_of(word); }
  static HWY_INLINE Integers right(const Words* at, int) { return load(at); }
#if HWY_TARGET == HWY_AVX3_DL
  static bool is_available() { return true; }
  static HWY_INLINE Integers add(Integers sum, Integers a, Integers b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
#elif HWY_ARCH_ARM_A64 && !HWY_COMPILER_MSVC
  static bool is_available() { return os::has_arm_dot_product(); }
  static HWY_INLINE Integers add(Integers sum, Integers a, Integers b) {
    // The rest of the file must still run on a CPU without the extension.
#if HWY_COMPILER_CLANG
    asm(".arch_extension dotprod\n sdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
#else
    asm(".arch armv8.2-a+crypto+dotprod\n sdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(a.raw), "w"(b.raw));
#endif
    return sum;
  }
#endif
};

/// For left-hand bytes whose signedness is not the one that the instruction takes.
template <class Multiplier>
struct Flipping : Multiplier {
  static HWY_INLINE Integers left(Words word, int part) {
    const auto top_bits = static_cast<Words>(0x80808080);
    return Multiplier::parts == 1 ? hn::Xor(all_of(word), all_of(top_bits))
                                  : Multiplier::left(word ^ top_bits, part);
  }
};

template <class Multiplier, Index rows, Index vectors, class T, class Weight>
void multiply_fixed_tile(const GemmTile<T, Weight>& tile) {
  using Lanes = decltype(all_of(T{}));
  Lanes sums[rows][vectors];
  HWY_UNROLL(8)
  for (Index r = 0; r < rows; ++r) {
    HWY_UNROLL(4)
    for (Index v = 0; v < vectors; ++v) {
      constexpr bool may_start = std::is_integral_v<T>;
      sums[r][v] = may_start && tile.row_starts
                       ? hn::Add(load(tile.column_starts + v * lanes), all_of(tile.row_starts[r]))
                       : all_of(T{});
    }
  }
  const Weight* panel = tile.panel;
  const char* ahead = reinterpret_cast<const char*>(panel) + tile.ahead;
  for (Index tap = 0; tap < tile.taps; ++tap) {
    const T* const* left = tile.rows + tap * tile_rows;
    for (Index k = 0; k < tile.k_per_tap; ++k, panel += tile.panel_stride, ahead += tile.ahead_step) {
      prefetch_line<second_level_cache>(ahead);
      HWY_UNROLL(4)
      for (int part = 0; part < Multiplier::parts; ++part) {
        Lanes right[vectors];
        HWY_UNROLL(4)
        for (Index v = 0; v < vectors; ++v) right[v] = Multiplier::right(panel + v * lanes, part);
        HWY_UNROLL(8)
        for (Index r = 0; r < rows; ++r) {
          const Lanes value = Multiplier::left(left[r][k], part);
          HWY_UNROLL(4)
          for (Index v = 0; v < vectors; ++v) sums[r][v] = Multiplier::add(sums[r][v], value, right[v]);
        }
      }
    }
  }
  T* const out = tile.sums;
  HWY_UNROLL(8)
  for (Index r = 0; r < rows; ++r) {
    HWY_UNROLL(4)
    for (Index v = 0; v < vectors; ++v) store(sums[r][v], out + (r * vectors + v) * lanes);
  }
}

template <class Multiplier, Index rows, class T, class Weight>
void multiply_rows(const GemmTile<T, Weight>& tile) {
  switch (tile.width / lanes) {
    case 1: return multiply_fixed_tile<Multiplier, rows, 1>(tile);
    case 2: return multiply_fixed_tile<Multiplier, rows, 2>(tile);
    case 3: return multiply_fixed_tile<Multiplier, rows, 3>(tile);
    default: return multiply_fixed_tile<Multiplier, rows, 4>(tile);
  }
}

template <class Multiplier, class T, class Weight = T>
void multiply_tile(const GemmTile<T, Weight>& tile) {
  if (tile.row_count == 1) return multiply_rows<Multiplier, 1>(tile);
  if (tile.row_count <= 4) return multiply_rows<Multiplier, 4>(tile);
  multiply_rows<Multiplier, tile_rows>(tile);
}

/// Of the left-hand bytes in each word.
HWY_INLINE Integers byte_sums(Integers words) {
  // Arm's are signed, and 128 more when flipped.
  const Integers bytes = HWY_ARCH_X86 ? words : hn::Xor(words, all_of(static_cast<Words>(0x80808080)));
  const Integers mask = all_of(0x00ff00ff);
  const Integers pairs = hn::Add(hn::And(bytes, mask), hn::And(hn::ShiftRight<8>(bytes), mask));
  const Integers sums = hn::Add(hn::And(pairs, all_of(0xffff)), hn::ShiftRight<16>(pairs));
  return HWY_ARCH_X86 ? sums : hn::Sub(sums, all_of(4 * 128));
}

void sum_byte_rows(const GemmTile<Words>& tile, Words flipped_bits, std::int32_t* row_sums) {
  for (Index r = 0; r < tile.row_count; ++r) {
    Integers sums = all_of(0);
    for (Index tap = 0; tap < tile.taps; ++tap) {
      const Words* const row = tile.rows[tap * tile_rows + r];
      for (Index k = 0; k < tile.k_per_tap; k += lanes) {
        const Integers words = hn::Xor(load(row + k), all_of(flipped_bits));
        sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(integers, std::min(tile.k_per_tap - k, lanes)),
                                                byte_sums(words)));
      }
    }
    row_sums[r] = hn::GetLane(hn::SumOfLanes(integers, sums));
  }
}

template <class Multiplier, Index count, class T, class Pixel, class Weight>
void multiply_fixed_taps(const DepthwiseRun<T, Pixel, Weight>& run, Index first) {
  for (Index i = 0; i < run.columns; i += lanes) {
    using Lanes = decltype(all_of(T{}));
    Lanes sums[count];
    Lanes share = all_of(T{});
    HWY_UNROLL(8)
    for (Index n = 0; n < count; ++n) sums[n] = all_of(T{});
    for (Index tap = 0; tap < run.taps; ++tap) {
      const Lanes weights = Multiplier::right(run.weights[tap] + i, 0);
      const Pixel* const pixel = run.pixels[tap] + first * run.step + i;
      if constexpr (sizeof(Pixel) == 1) share = Multiplier::add(share, all_of(run.zero_point), weights);
      HWY_UNROLL(8)
      for (Index n = 0; n < count; ++n)
        sums[n] = Multiplier::add(sums[n], load(pixel + n * run.step), weights);
    }
    HWY_UNROLL(8)
    for (Index n = 0; n < count; ++n)
      store(sizeof(Pixel) == 1 ? hn::Sub(sums[n], share) : sums[n], run.sums + (first + n) * run.pitch + i);
  }
}

template <class Multiplier, class T, class Pixel = T, class Weight = T>
void multiply_taps(const DepthwiseRun<T, Pixel, Weight>& run) {
  Index done = 0;
  for (; done + 4 <= run.count; done += 4) multiply_fixed_taps<Multiplier, 4>(run, done);
  for (; done < run.count; ++done) multiply_fixed_taps<Multiplier, 1>(run, done);
}

template <class Dots = DotMultiplier>
bool has_byte_dots() {
  if constexpr (requires { Dots::is_available(); }) return Dots::is_available();
  return false;
}

template <bool flips, class Dots = DotMultiplier>
auto byte_tile() {
  if constexpr (requires { Dots::is_available(); }) {
    if (Dots::is_available()) return multiply_tile<std::conditional_t<flips, Flipping<Dots>, Dots>, Words>;
  }
  return multiply_tile<std::conditional_t<flips, Flipping<ByteMultiplier>, ByteMultiplier>, Words>;
}

}  // namespace

Products describe_products() {
  return {multiply_tile<FloatMultiplier, float>,
#if ANYGPU_CONVERTS_FLOAT16
          multiply_tile<FloatMultiplier, float, Half>,
#else
          nullptr,
#endif
          multiply_tile<Int16Multiplier, std::int32_t>,
          byte_tile<false>(),
          byte_tile<true>(),
          sum_byte_rows,
          multiply_taps<FloatMultiplier, float>,
          multiply_taps<Int16Multiplier, std::int32_t>,
          multiply_taps<Int16Multiplier, std::int32_t, std::int8_t, std::int16_t>,
          multiply_taps<Int16Multiplier, std::int32_t, std::uint8_t, std::int16_t>,
          has_byte_dots()};
}

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace anygpu::detail::host {

HWY_EXPORT(describe_products);

const Products& products() {
  static const Products best = HWY_DYNAMIC_DISPATCH(describe_products)();
  return best;
}

}  // namespace anygpu::detail::host
#endif

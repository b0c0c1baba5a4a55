// Highway compiles this file once for each instruction set.
#include "host/blocked.hpp"

#include "base/form.hpp"
#include "host/prefetch.hpp"
#include "host/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/blocked.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "host/simd_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {
namespace {

/// What the codes of a block stand for, in each column. A zero point's fraction is part of the offset.
struct Coding {
  Vector zero_points, scales, offsets;
};

/// Of the low half of each word.
HWY_INLINE Vector from_halves(Integers words) {
  std::array<Half, lanes> halves;
  store(hn::And(words, all_of(0xffff)), halves.data());
#if ANYGPU_CONVERTS_FLOAT16
  return load(reinterpret_cast<const hwy::float16_t*>(halves.data()));
#else
  std::array<float, lanes> values;
  convert({DataType::float16, reinterpret_cast<const std::byte*>(halves.data())},
          {DataType::float32, reinterpret_cast<std::byte*>(values.data())}, lanes);
  return load(values.data());
#endif
}

/// A vector of columns.
class Columns {
 public:
  Columns(const BlockedPanel& panel, Index first)
      : format_(panel.format), words_(panel.words + first), width_(panel.width) {}

  HWY_INLINE Integers row(Index index) const {
    constexpr Index ahead = 1024;
    prefetch_line(words_ + index * width_ + ahead);
    return load(words_ + index * width_);
  }

  HWY_INLINE Coding coding(Index block) const {
    const Integers factors =
        format_.scale_bits == 8 ? row(format_.factor_row + (block * format_.block_size >> 8)) : all_of(0);
    const Vector scales = parameters(format_.parameter_row, block, factors);
    const Vector offsets =
        format_.offset_row > 0 ? parameters(format_.offset_row, block, hn::ShiftRight<16>(factors)) : all(0);
    if (format_.zero_point_bits != 32) return {whole_zero_points(block), scales, offsets};
    const Vector stored = hn::BitCast(floats, field(format_.zero_point_row, block, 32));
    const Vector whole = hn::Round(stored);
    return {whole, scales, hn::MulAdd(hn::Sub(whole, stored), scales, offsets)};
  }

  /// What the codes in a row of words have above their four bits, with each at the bottom of its nibble.
  HWY_INLINE Integers high_bits(Index index) const {
    const Index first = index * format_.high_bits;
    return hn::And(hn::ShiftRightSame(row(format_.high_row + (first >> 2)), static_cast<int>(first & 3)),
                   all_of(0x11111111 * ((1 << format_.high_bits) - 1)));
  }

 private:
  /// A block's field is in the lowest bits.
  HWY_INLINE Integers field(Index first_row, Index block, int bits) const {
    return hn::ShiftRightSame(row(first_row + (block * bits >> 5)), static_cast<int>(block * bits & 31));
  }

  HWY_INLINE Vector parameters(Index first_row, Index block, Integers factors) const {
    const Integers stored = field(first_row, block, format_.scale_bits);
    if (format_.scale_bits == 32) return hn::BitCast(floats, stored);
    if (format_.scale_bits == 16) return from_halves(stored);
    return hn::Mul(from_halves(factors),
                   hn::ConvertTo(floats, hn::ShiftRight<24>(hn::ShiftLeft<24>(stored))));
  }

  HWY_INLINE Vector whole_zero_points(Index block) const {
    if (format_.zero_point_bits == 0) return all(static_cast<float>(format_.right_zero_point));
    const Integers stored = field(format_.zero_point_row, block, format_.zero_point_bits);
    return hn::ConvertTo(floats, hn::And(stored, all_of(255)));
  }

  const Panels& format_;
  const Words* words_;
  Index width_;
};

/// The codes of one word in each column. Those of 5 or 6 bits count as `bits` 6.
template <int bits>
class Word {
 public:
  static constexpr Index count = bits == 6 ? 8 : 32 / bits;

  HWY_INLINE Word(const Columns& columns, Index row) : even_(columns.row(row)), odd_(even_) {
    if constexpr (bits != 6) return;
    const Integers high = columns.high_bits(row);
    const Integers low_nibbles = all_of(0x0f0f0f0f);
    even_ = hn::Or(hn::And(even_, low_nibbles), hn::AndNot(low_nibbles, hn::ShiftLeft<4>(high)));
    odd_ = hn::Or(hn::And(hn::ShiftRight<4>(odd_), low_nibbles), hn::AndNot(low_nibbles, high));
  }

  /// A code stays where it is in its half of the word, and becomes the mantissa of the float whose unit is
  /// there. That saves a shift and a conversion, and is exact.
  HWY_INLINE Vector centered(Index position, const Coding& coding) const {
    const auto place = static_cast<int>(bits == 6 ? position / 2 * 8 : position * bits);
    const Integers half = hn::ShiftRightSame(position % 2 == 0 ? even_ : odd_, place & 16);
    const Vector base = all(static_cast<float>(1 << (23 - place % 16)));
    const Integers sum =
        hn::OrAnd(hn::BitCast(integers, base), half, all_of(((1 << bits) - 1) << place % 16));
    return hn::Sub(hn::BitCast(floats, sum), hn::Add(base, coding.zero_points));
  }

 private:
  Integers even_;
  Integers odd_;
};

/// Calls `visit(tap, first k, end, first row, column, columns, coding)` for each block of each vector of
/// columns.
template <int bits, class Visit>
HWY_INLINE void for_each_block(const BlockedPanel& panel, Visit visit) {
  const Panels& format = panel.format;
  for (Index tap = 0; tap < panel.taps; ++tap) {
    for (Index k = 0, block = tap * format.tap_blocks; k < panel.k_per_tap; k += format.block_size, ++block) {
      for (Index column = 0; column < panel.width; column += lanes) {
        const Columns columns(panel, column);
        visit(tap, k, std::min(k + format.block_size, panel.k_per_tap),
              tap * format.tap_rows + k / Word<bits>::count, column, columns, columns.coding(block));
      }
    }
  }
}

/// Calls `visit(k, position in the word, centred codes)` for each step of a block.
template <int bits, class Visit>
HWY_INLINE void for_each_code(const Columns& columns, const Coding& coding, Index k, Index end, Index row,
                              Visit visit) {
  constexpr Index count = Word<bits>::count;
  for (; k + count <= end; k += count) {
    const Word<bits> word(columns, row++);
    HWY_UNROLL(16)
    for (Index i = 0; i < count; ++i) visit(k + i, i, word.centered(i, coding));
  }
  for (Index i = 0; k + i < end; ++i) visit(k + i, 0, Word<bits>(columns, row).centered(i, coding));
}

template <int bits>
void decode_codes(const BlockedPanel& panel, float* weights) {
  const Index width = panel.width;
  for_each_block<bits>(panel, [&](Index tap, Index first, Index end, Index row, Index column,
                                  const Columns& columns, const Coding& coding) HWY_ATTR {
    float* const out = weights + tap * panel.k_per_tap * width + column;
    for_each_code<bits>(columns, coding, first, end, row, [&](Index k, Index, Vector codes) HWY_ATTR {
      store(hn::MulAdd(codes, coding.scales, coding.offsets), out + k * width);
    });
  });
}

HWY_INLINE float sum_of(const float* values, Index count) {
  Vector sum = all(0);
  for (Index i = 0; i < count; i += lanes)
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(floats, std::min(count - i, lanes)), load(values + i)));
  return hn::GetLane(hn::SumOfLanes(floats, sum));
}

template <int bits>
void multiply_codes(const BlockedPanel& panel, const float* const* taps, float* sums) {
  std::fill_n(sums, panel.width, 0);
  float left_sum = 0;
  for_each_block<bits>(panel, [&](Index tap, Index first, Index end, Index row, Index column,
                                  const Columns& columns, const Coding& coding) HWY_ATTR {
    const float* const left = taps[tap * tile_rows];
    // Several sums, so that each multiplication need not wait for the last.
    Vector parts[4] = {all(0), all(0), all(0), all(0)};
    for_each_code<bits>(columns, coding, first, end, row, [&](Index k, Index i, Vector codes) HWY_ATTR {
      parts[i % 4] = hn::MulAdd(all(left[k]), codes, parts[i % 4]);
    });
    const Vector unscaled = hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3]));
    Vector sum = hn::MulAdd(unscaled, coding.scales, load(sums + column));
    if (panel.format.offset_row > 0 || panel.format.zero_point_bits == 32) {
      if (column == 0) left_sum = sum_of(left + first, end - first);
      sum = hn::MulAdd(all(left_sum), coding.offsets, sum);
    }
    store(sum, sums + column);
  });
}

template <class Call>
void with_code_bits(const Panels& format, Call call) {
  if (format.high_bits > 0) return call(std::integral_constant<int, 6>());
  if (format.code_bits == 4) return call(std::integral_constant<int, 4>());
  format.code_bits == 8 ? call(std::integral_constant<int, 8>()) : call(std::integral_constant<int, 2>());
}

void decode_panel(const BlockedPanel& panel, float* weights) {
  with_code_bits(panel.format, [&](auto bits) { decode_codes<bits()>(panel, weights); });
}

void multiply_row(const BlockedPanel& panel, const float* const* taps, float* sums) {
  with_code_bits(panel.format, [&](auto bits) { multiply_codes<bits()>(panel, taps, sums); });
}

}  // namespace

BlockedLoops describe_blocked_loops() { return {decode_panel, multiply_row}; }

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace anygpu::detail::host {

HWY_EXPORT(describe_blocked_loops);

const BlockedLoops& blocked_loops() {
  static const BlockedLoops best = HWY_DYNAMIC_DISPATCH(describe_blocked_loops)();
  return best;
}

}  // namespace anygpu::detail::host
#endif

// Most chains of a quantised model only scale a value and round it to a byte. They run here as straight code,
// with each column's operands in registers. Highway's guard lets this file in once for each instruction set.
#if defined(ANYGPU_SIMD_REQUANTIZE) == defined(HWY_TARGET_TOGGLE)
#ifdef ANYGPU_SIMD_REQUANTIZE
#undef ANYGPU_SIMD_REQUANTIZE
#else
#define ANYGPU_SIMD_REQUANTIZE
#endif

#include <limits>

#include "base/data_type.hpp"
#include "host/chain.hpp"
#include "host/simd_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {

/// The operand of a link, which is the same in every row. Without the link, it is a value that changes
/// nothing.
template <class T>
struct ColumnOperand {
  const T* row;
  T neutral;

  HWY_INLINE auto at(Index column) const { return row ? load(row + column) : all_of(neutral); }
};

/// Matches a chain against a fixed sequence of links, some of which may be missing.
class LinkMatcher {
 public:
  explicit LinkMatcher(const ChainRun& run) : links_(run.links), blocks_(run.blocks) {}

  bool is_done() const { return links_.empty(); }

  const Link* take(Fn fn, DataType argument) {
    if (is_done() || links_[0].fn != fn || links_[0].argument != argument ||
        (links_[0].is_reversed && fn == Fn::sub))
      return nullptr;
    for (const int other : std::span(links_[0].others).first(info_of(fn).arity - 1)) {
      if (blocks_[other].pitch != 0) return nullptr;
    }
    return std::exchange(links_, links_.subspan(1)).data();
  }

  template <class T>
  ColumnOperand<T> optional(Fn fn, T neutral) {
    const Link* link = take(fn, data_type_of<T>());
    return {link ? blocks_[link->others[0]].row<T>(0) : nullptr, neutral};
  }

 private:
  std::span<const Link> links_;
  const Block* blocks_;
};

template <class Function>
HWY_INLINE void store_column(const ChainRun& run, Index column, Function function) {
  const auto store_as = [&, source = run.source, result = run.result, rows = run.rows,
                         count = run.columns - column]<class Stored>(Stored) HWY_ATTR {
    for (Index row = 0; row < rows; ++row)
      store_first(function(load(source.row<std::int32_t>(row) + column)), result.row<Stored>(row) + column,
                  count);
  };
  run.form == DataType::int8 ? store_as(std::int8_t{}) : store_as(std::uint8_t{});
}

/// TFLite's way.
HWY_FLATTEN inline bool try_in_fixed_point(const ChainRun& run) {
  LinkMatcher links(run);
  const auto bias = links.optional(Fn::add, 0);
  const Link* const scaling = links.take(Fn::rescale, DataType::int32);
  const auto zero_point = links.optional(Fn::add, 0);
  const auto low = links.optional(Fn::at_least, INT32_MIN);
  const auto high = links.optional(Fn::at_most, INT32_MAX);
  if (!scaling || !links.is_done()) return false;

  for (Index column = 0; column < run.columns; column += lanes) {
    const auto factor = [&](int which) HWY_ATTR {
      return load(run.blocks[scaling->others[which]].row<std::int32_t>(0) + column);
    };
    const Integers multiplier = factor(0);
    if (!hn::AllFalse(integers, hn::Eq(multiplier, all_of(INT32_MIN)))) return false;
    store_column(run, column,
                 [=, exponent = factor(1), bias = bias.at(column), zero_point = zero_point.at(column),
                  low = low.at(column), high = high.at(column)](Integers sums) HWY_ATTR {
                   const Integers scaled = rescale(hn::Add(sums, bias), multiplier, exponent);
                   return hn::Min(hn::Max(hn::Add(scaled, zero_point), low), high);
                 });
  }
  return true;
}

HWY_INLINE bool are_small_integers(Vector x) {
  return hn::AllTrue(floats, hn::And(hn::Eq(round(x), x), hn::Lt(abs(x), all(0x1p20F))));
}

/// ONNX's way.
HWY_FLATTEN inline bool try_in_floats(const ChainRun& run) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  LinkMatcher links(run);
  const auto bias = links.optional(Fn::add, 0);
  const auto center = links.optional(Fn::sub, 0);
  const bool takes_integers = links.take(Fn::convert, DataType::int32);
  const auto factor = links.optional(Fn::mul, 1.0F);
  const auto addend = links.optional(Fn::add, 0.0F);
  const auto divisor = links.optional(Fn::div, 1.0F);
  const bool rounds = links.take(Fn::round, DataType::float32);
  const auto zero_point = links.optional(Fn::add, 0.0F);
  const auto low = links.optional(Fn::at_least, -infinity);
  const auto high = links.optional(Fn::at_most, infinity);
  if (!rounds || !links.take(Fn::convert, DataType::float32) || !links.is_done()) return false;

  for (Index column = 0; column < run.columns; column += lanes) {
    const Vector shift = zero_point.at(column);
    if (!are_small_integers(shift) || !are_small_integers(low.at(column)) ||
        !are_small_integers(high.at(column)))
      return false;
    // Adding this to a small number rounds it, and leaves it as an integer in the lowest bits.
    const Vector rounder = all(0x1.8p23F);
    store_column(
        run, column,
        [=, divides = divisor.row != nullptr, offset = hn::Sub(bias.at(column), center.at(column)),
         factor = factor.at(column), addend = addend.at(column), divisor = divisor.at(column),
         low = sub(low.at(column), shift), high = sub(high.at(column), shift),
         excess = hn::BitCast(integers, sub(rounder, shift))](Integers bits) HWY_ATTR {
          Vector x = takes_integers ? to_floats(hn::Add(bits, offset)) : hn::BitCast(floats, bits);
          x = add(mul(x, factor), addend);
          if (divides) x = div(x, divisor);
          const Integers rounded = hn::BitCast(integers, add(hn::Min(hn::Max(x, low), high), rounder));
          return hn::IfThenZeroElse(hn::RebindMask(integers, hn::IsNaN(x)), hn::Sub(rounded, excess));
        });
  }
  return true;
}

/// False if the chain is of another kind.
inline bool try_requantize(const ChainRun& run) {
  return is_byte(run.form) && (try_in_fixed_point(run) || try_in_floats(run));
}

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Highway compiles this file once for each instruction set.
#include "host/chain.hpp"

#include <algorithm>

#include "base/data_type.hpp"
#include "host/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/chain.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "host/simd_math.hpp"
#include "host/simd_requantize.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {
namespace {

using enum DataType;

bool can_link(Fn fn, DataType result, DataType argument) {
  if (fn == Fn::convert)
    return (result == float32 && argument == int32) || (result == int32 && argument == float32);
  if (result != argument || (result != float32 && result != int32)) return false;
  switch (fn) {
    case Fn::add:
    case Fn::sub:
    case Fn::mul:
    case Fn::at_least:
    case Fn::at_most: return true;
    case Fn::div:
    case Fn::round:
    case Fn::erf:
    case Fn::sigmoid: return result == float32;
    case Fn::to_float16: return ANYGPU_CONVERTS_FLOAT16;
    case Fn::shift_left:
    case Fn::rescale: return true;
    default: return false;
  }
}

bool can_store(DataType type, DataType form) {
  return form == type || (type == int32 && is_byte(form)) ||
         (type == float32 && form == float16 && ANYGPU_CONVERTS_FLOAT16);
}

/// `count` vectors from one place on, which follow each other down the rows or else along a row.
template <Index count, bool goes_down>
class Group {
 public:
  HWY_INLINE Group(Block source, Index row, Index column) : row_(row), column_(column) {
    each([&](Index n) HWY_ATTR { values_[n] = load(at<std::int32_t>(source, n)); });
  }

  HWY_INLINE void apply(const Link& link, const Block* blocks) {
    const Block other = blocks[link.others[0]];
    if (link.argument == int32) {
      switch (link.fn) {
        case Fn::add: return binary<std::int32_t, integer_add>(other);
        case Fn::sub:
          return link.is_reversed ? binary<std::int32_t, integer_sub, true>(other)
                                  : binary<std::int32_t, integer_sub>(other);
        case Fn::mul: return binary<std::int32_t, integer_mul>(other);
        case Fn::at_least: return binary<std::int32_t, integer_max>(other);
        case Fn::at_most: return binary<std::int32_t, integer_min>(other);
        case Fn::shift_left: return binary<std::int32_t, shift_left>(other);
        case Fn::rescale: return rescale_by(other, blocks[link.others[1]], link.has_literals);
        default: return unary<std::int32_t, to_floats>();
      }
    }
    switch (link.fn) {
      case Fn::add: return binary<float, add>(other);
      case Fn::sub: return link.is_reversed ? binary<float, sub, true>(other) : binary<float, sub>(other);
      case Fn::mul: return binary<float, mul>(other);
      case Fn::div: return binary<float, div>(other);
      case Fn::at_least: return binary<float, at_least>(other);
      case Fn::at_most: return binary<float, at_most>(other);
      case Fn::round: return unary<float, round>();
      case Fn::erf: return unary<float, erf>();
      case Fn::sigmoid: return unary<float, sigmoid>();
#if ANYGPU_CONVERTS_FLOAT16
      case Fn::to_float16: return unary<float, to_float16>();
#endif
      default: return unary<float, to_integers>();
    }
  }

  HWY_INLINE void store_in(Block result, DataType form, Index columns) const {
    const auto store_as = [&]<class Stored, class T>(Stored, T) HWY_ATTR {
      each([&](Index n) HWY_ATTR {
        store_first(value<T>(n), at<Stored>(result, n), columns - column_ - (goes_down ? 0 : n * lanes));
      });
    };
    if (form == int8) return store_as(std::int8_t{}, std::int32_t{});
    if (form == uint8) return store_as(std::uint8_t{}, std::int32_t{});
    if (form == float16) return store_as(hwy::float16_t{}, float{});
    store_as(std::int32_t{}, std::int32_t{});
  }

 private:
  template <class Visit>
  static HWY_INLINE void each(Visit visit) {
    HWY_UNROLL(8)
    for (Index n = 0; n < count; ++n) visit(n);
  }

  template <class T>
  HWY_INLINE T* at(Block block, Index n) const {
    return block.row<T>(row_ + (goes_down ? n : 0)) + column_ + (goes_down ? 0 : n * lanes);
  }

  template <class T>
  HWY_INLINE auto value(Index n) const {
    return hn::BitCast(hn::ScalableTag<T>(), values_[n]);
  }

  template <class T, auto function>
  HWY_INLINE void unary() {
    each([&](Index n) HWY_ATTR { values_[n] = hn::BitCast(integers, function(value<T>(n))); });
  }

  template <class T, auto function, bool is_reversed = false>
  HWY_INLINE void binary(Block other) {
    each([&](Index n) HWY_ATTR {
      const auto operand = load(at<T>(other, n));
      values_[n] = hn::BitCast(integers,
                               is_reversed ? function(operand, value<T>(n)) : function(value<T>(n), operand));
    });
  }

  /// What follows from a column's multiplier is worked out once for all its rows.
  HWY_INLINE void rescale_by(Block multipliers, Block exponents, bool are_literals) {
    const Integers multiplier = load(at<std::int32_t>(multipliers, 0));
    const Integers exponent = load(at<std::int32_t>(exponents, 0));
    if ((are_literals || (goes_down && multipliers.pitch == 0 && exponents.pitch == 0)) &&
        hn::AllFalse(integers, hn::Eq(multiplier, all_of(INT32_MIN))))
      return each([&](Index n) HWY_ATTR { values_[n] = rescale(values_[n], multiplier, exponent); });
    each([&](Index n) HWY_ATTR {
      values_[n] = saturating_rescale(values_[n], load(at<std::int32_t>(multipliers, n)),
                                      load(at<std::int32_t>(exponents, n)));
    });
  }

  Integers values_[count];
  Index row_;
  Index column_;
};

template <Index count, bool goes_down>
HWY_FLATTEN HWY_NOINLINE void run_group(const ChainRun& run, Index row, Index column) {
  Group<count, goes_down> group(run.source, row, column);
  for (const Link& link : run.links) group.apply(link, run.blocks);
  group.store_in(run.result, run.form, run.columns);
}

/// The last group steps back to be whole, and so computes a few vectors again.
void run_chain(const ChainRun& run) {
  if (try_requantize(run)) return;
  const Index rows = run.rows;
  const Index vectors = ceil_div(run.columns, lanes);
  if (rows >= chain_vectors) {
    for (Index row = 0; row < rows; row += chain_vectors) {
      for (Index v = 0; v < vectors; ++v)
        run_group<chain_vectors, true>(run, std::min(row, rows - chain_vectors), v * lanes);
    }
    return;
  }
  for (Index row = 0; row < rows; ++row) {
    if (vectors < chain_vectors) {
      for (Index v = 0; v < vectors; ++v) run_group<1, true>(run, row, v * lanes);
      continue;
    }
    for (Index v = 0; v < vectors; v += chain_vectors)
      run_group<chain_vectors, false>(run, row, std::min(v, vectors - chain_vectors) * lanes);
  }
}

}  // namespace

Chains describe_chains() { return {can_link, can_store, run_chain}; }

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace anygpu::detail::host {

HWY_EXPORT(describe_chains);

const Chains& chains() {
  static const Chains best = HWY_DYNAMIC_DISPATCH(describe_chains)();
  return best;
}

}  // namespace anygpu::detail::host
#endif

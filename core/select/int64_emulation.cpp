#include "select/int64_emulation.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "select/unfuse.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

bool is_long(DataType type) { return type == int64 || type == uint64; }

/// One 32-bit word of each element: 0 is the low one and 1 the high one.
View word_of(View view, Index word) {
  for (Index& stride : view.layout.strides) stride *= 2;
  view.layout.offset = 2 * view.layout.offset + word;
  return view.with_type(uint32);
}

/// Restates a Map's epilogue, with two uint32 terms for each one of 64 bits.
class Int64Emulator {
 public:
  /// Positions in the new epilogue. A narrower value is all in `low`.
  struct Pair {
    int low;
    int high = 0;
  };

  explicit Int64Emulator(const Epilogue& wide) : wide_(wide) {}

  std::optional<Pair> translate() {
    for (const Term& term : wide_.expression) {
      const std::optional<Pair> value = of(term);
      if (!value) return std::nullopt;
      values_.push_back(*value);
    }
    return values_.back();
  }

  Epilogue epilogue;

 private:
  int make(Fn fn, int a, int b = 0, int c = 0) {
    const DataType type = info_of(fn).compares ? int32 : epilogue.expression[fn == Fn::select ? b : a].type;
    return epilogue.add({fn, type, {a, b, c}});
  }
  int as(DataType type, int a) {
    return epilogue.expression[a].type == type ? a : epilogue.add({Fn::convert, type, {a}});
  }
  int word(std::uint32_t bits) { return epilogue.add({Fn::literal, uint32, {}, bits}); }
  int real(float value) { return epilogue.add_literal(value); }
  Pair constant(std::uint64_t bits) { return {word(bits), word(bits >> 32)}; }

  Pair each(Fn fn, Pair a, Pair b) { return {make(fn, a.low, b.low), make(fn, a.high, b.high)}; }
  Pair pick(int condition, Pair a, Pair b) {
    return {make(Fn::select, condition, a.low, b.low), make(Fn::select, condition, a.high, b.high)};
  }
  int is_negative(Pair a) { return make(Fn::less, word(0x7fffffff), a.high); }
  Pair magnitude(Pair a, DataType type) { return type == int64 ? pick(is_negative(a), negated(a), a) : a; }
  Pair negated(Pair a) { return difference(constant(0), a); }

  Pair sum(Pair a, Pair b) {
    const Pair parts = each(Fn::add, a, b);
    return {parts.low, make(Fn::add, parts.high, as(uint32, make(Fn::less, parts.low, a.low)))};
  }

  Pair difference(Pair a, Pair b) {
    const Pair parts = each(Fn::sub, a, b);
    return {parts.low, make(Fn::sub, parts.high, as(uint32, make(Fn::less, a.low, b.low)))};
  }

  Pair product(Pair a, Pair b) {
    const Pair crossed = each(Fn::mul, a, {b.high, b.low});
    return {make(Fn::mul, a.low, b.low),
            make(Fn::add, make(Fn::add, crossed.low, crossed.high), make(Fn::mul_high, a.low, b.low))};
  }

  int compared(Fn fn, Pair a, Pair b, DataType type) {
    const DataType high = type == int64 ? int32 : uint32;
    const int by_low = make(fn, a.low, b.low);
    const int by_high = make(fn, as(high, a.high), as(high, b.high));
    return make(Fn::select, make(Fn::equal, a.high, b.high), by_low, by_high);
  }

  /// Converts the leading 32 bits. The last of them is set if any dropped bit is, so that the rounding is
  /// that of the whole number.
  int to_float(Pair a, DataType type) {
    const Pair size = magnitude(a, type);
    const int zeros = make(Fn::leading_zeros, size.high);
    const int dropped = make(Fn::sub, word(32), zeros);
    const int leading =
        make(Fn::bit_or, make(Fn::shift_left, size.high, zeros), make(Fn::shift_right, size.low, dropped));
    const int sticky = make(Fn::min, make(Fn::shift_left, size.low, zeros), word(1));
    const int half = make(Fn::shift_right, dropped, word(1));
    const auto power = [&](int exponent) { return as(float32, make(Fn::shift_left, word(1), exponent)); };
    const int scale = make(Fn::mul, power(half), power(make(Fn::sub, dropped, half)));
    const int value = make(Fn::mul, as(float32, make(Fn::bit_or, leading, sticky)), scale);
    return type == int64 ? make(Fn::select, is_negative(a), make(Fn::neg, value), value) : value;
  }

  Pair from_float(int x, DataType type) {
    const int size = type == int64 ? make(Fn::abs, x) : x;
    const int high = as(uint32, make(Fn::mul, size, real(0x1p-32F)));
    const Pair whole{as(uint32, make(Fn::sub, size, make(Fn::mul, as(float32, high), real(0x1p32F)))), high};
    if (type == uint64)
      return pick(make(Fn::less_equal, real(0x1p64F), x), constant(~std::uint64_t{0}), whole);
    constexpr std::uint64_t lowest = std::uint64_t{1} << 63;
    const int negative = make(Fn::less, x, real(0));
    return pick(make(Fn::less_equal, real(0x1p63F), size),
                pick(negative, constant(lowest), constant(lowest - 1)),
                pick(negative, negated(whole), whole));
  }

  std::optional<Pair> converted(Pair a, DataType from, DataType to) {
    if (from == float64 || to == float64) return std::nullopt;
    if (is_long(from)) return is_long(to) ? a : Pair{to == float32 ? to_float(a, from) : as(to, a.low)};
    if (from == float32) return from_float(a.low, to);
    return Pair{as(uint32, a.low),
                from == int32 ? as(uint32, make(Fn::shift_right, a.low, as(int32, word(31)))) : word(0)};
  }

  Pair of_leaf(const Term& term) {
    if (term.fn == Fn::literal) return is_long(term.type) ? constant(term.bits) : Pair{epilogue.add(term)};
    const View& operand = wide_.operands[term.args[0]];
    if (!is_long(term.type)) return {epilogue.add_operand(operand)};
    return {epilogue.add_operand(word_of(operand, 0)), epilogue.add_operand(word_of(operand, 1))};
  }

  std::optional<Pair> of(const Term& term) {
    const int arity = info_of(term.fn).arity;
    if (arity == 0) return of_leaf(term);
    const auto arg = [&](int i) { return i < arity ? values_[term.args[i]] : Pair{0}; };
    const Pair a = arg(0);
    const Pair b = arg(1);
    const DataType type = wide_.expression[term.args[arity - 1]].type;
    if (!is_long(type) && !is_long(term.type))
      return Pair{epilogue.add({term.fn, term.type, {a.low, b.low, arg(2).low}})};
    switch (term.fn) {
      case Fn::convert: return converted(a, type, term.type);
      case Fn::select: return pick(a.low, b, arg(2));
      case Fn::add: return sum(a, b);
      case Fn::sub: return difference(a, b);
      case Fn::mul: return product(a, b);
      case Fn::neg: return negated(a);
      case Fn::abs: return magnitude(a, type);
      case Fn::min:
      case Fn::at_most: return pick(compared(Fn::less, a, b, type), a, b);
      case Fn::max:
      case Fn::at_least: return pick(compared(Fn::less, a, b, type), b, a);
      case Fn::equal:
      case Fn::less:
      case Fn::less_equal: return Pair{compared(term.fn, a, b, type)};
      case Fn::bit_and:
      case Fn::bit_or:
      case Fn::bit_xor: return each(term.fn, a, b);
      default: return std::nullopt;
    }
  }

  const Epilogue& wide_;
  std::vector<Pair> values_;
};

std::vector<Instruction> emulated_map(const Instruction& map) {
  Int64Emulator words(map.epilogue);
  const std::optional<Int64Emulator::Pair> value = words.translate();
  if (!value) return {};
  if (!is_long(map.output.type)) return {{Map{}, {}, words.epilogue.only(value->low), map.output, map.nodes}};
  return {{Map{}, {}, words.epilogue.only(value->low), word_of(map.output, 0), map.nodes},
          {Map{}, {}, words.epilogue.only(value->high), word_of(map.output, 1), map.nodes}};
}

/// Empty unless the instruction is a Reduce or a Scan that adds.
std::optional<Index> summed_length(const Instruction& instruction) {
  const auto* reduce = std::get_if<Reduce>(&instruction.primitive);
  const auto* scan = std::get_if<Scan>(&instruction.primitive);
  if (reduce ? reduce->combine != Fn::add : !scan || scan->combine != Fn::add) return std::nullopt;
  return instruction.inputs[0].size(reduce ? -1 : -2);
}

/// The low words are summed in digits so short that no sum overflows. The high words may wrap around.
std::vector<Instruction> emulated_sum(const Instruction& sum, Index length, Function& function) {
  const int digit_bits = 32 - std::max<int>(std::bit_width(static_cast<std::uint64_t>(length)), 1);
  if (digit_bits < 1) return {};
  const View& input = sum.inputs[0];
  const DataType type = sum.output.type;
  std::vector<Instruction> parts;
  Epilogue total;
  int so_far = total.add({Fn::literal, type});
  const auto add_sum_of = [&](const View& digits, int place) {
    const View sums = function.allocate(uint32, Layout::row_major(sum.output.shape()));
    parts.push_back({sum.primitive, {digits}, Epilogue::of_result(uint32), sums, sum.nodes});
    const int widened = total.add({Fn::convert, type, {total.add_operand(sums)}});
    const int unit = total.add({Fn::literal, type, {}, std::uint64_t{1} << place});
    so_far = total.apply(Fn::add, {so_far, total.apply(Fn::mul, {widened, unit})});
  };
  for (int place = 0; place < 32; place += digit_bits) {
    Epilogue digit = Epilogue::of_operand(word_of(input, 0));
    const auto word = [&](std::uint32_t bits) { return digit.add({Fn::literal, uint32, {}, bits}); };
    digit.apply(Fn::bit_and, {digit.apply(Fn::shift_right, {0, word(place)}), word((1U << digit_bits) - 1)});
    const View digits = function.allocate(uint32, Layout::row_major(input.shape()));
    parts.push_back({Map{}, {}, digit, digits, sum.nodes});
    add_sum_of(digits, place);
  }
  add_sum_of(word_of(input, 1), 32);
  parts.push_back({Map{}, {}, total, sum.output, sum.nodes});
  return parts;
}

}  // namespace

std::vector<Instruction> emulate_int64(const Instruction& instruction, Function& function) {
  if (std::ranges::none_of(instruction.epilogue.expression, is_long, &Term::type)) return {};
  if (instruction.is<Map>()) return emulated_map(instruction);
  if (!has_plain_epilogue(instruction))
    return unfused(instruction,
                   Layout::dense(instruction.output.shape(), instruction.output.layout.memory_order()),
                   function);
  if (const std::optional<Index> length = summed_length(instruction))
    return emulated_sum(instruction, *length, function);
  const auto* scatter = std::get_if<Scatter>(&instruction.primitive);
  if (scatter ? scatter->combine.has_value() : !instruction.is<Gather>()) return {};

  std::vector per_word(2, instruction);
  for (Index word = 0; Instruction & part : per_word) {
    part.epilogue = Epilogue::of_result(uint32);
    part.inputs[0] = word_of(part.inputs[0], word);
    if (scatter) part.inputs[2] = word_of(part.inputs[2], word);
    part.output = word_of(part.output, word++);
  }
  return per_word;
}

}  // namespace anygpu::detail

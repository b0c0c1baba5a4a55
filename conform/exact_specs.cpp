#include <fmt/format.h>

#include <cmath>
#include <random>

#include "conform/cases.hpp"

namespace anygpu::detail::conform {
namespace {

/// Each argument of a function, element by element.
using Arguments = std::array<Array, 2>;

template <class Pair>
Arguments pairs_of(Index count, Pair pair) {
  Arguments arguments;
  for (Index i = 0; i < count; ++i) {
    const auto [a, b] = pair(i);
    arguments[0].push_back(a);
    arguments[1].push_back(b);
  }
  return arguments;
}

/// Quotients that are whole or halfway between, where an error of one ULP changes what they round to.
Arguments whole_quotients() {
  return pairs_of(Index{128} * 256, [](Index i) {
    const Index divisor = i % 128 + 1;
    const Index halves = i / 128 - 64;
    return std::pair<Number, Number>(static_cast<double>(divisor * halves) / 2, divisor);
  });
}

Arguments whole_squares() {
  return pairs_of(4096, [](Index i) { return std::pair<Number, Number>(i * i, 0); });
}

Arguments whole_powers() {
  return pairs_of(Index{21} * 8, [](Index i) {
    const Index exponent = i / 21;
    return std::pair<Number, Number>(i % 21 - 10, exponent);
  });
}

/// Random digits at every size, so that quotients also overflow and divisors have subnormal reciprocals. A
/// quotient that would itself be subnormal may be flushed, and is left out.
template <class T>
Arguments any_digits() {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 random(1);
  const auto next = [&] {
    const int exponent = Limits::min_exponent - 1 +
                         static_cast<int>(random() % (Limits::max_exponent - Limits::min_exponent + 1));
    const T fraction = std::ldexp(static_cast<T>(random() >> (65 - Limits::digits)), 1 - Limits::digits);
    return std::ldexp(1 + fraction, exponent) * (random() % 4 == 0 ? -1 : 1);
  };
  return pairs_of(1 << 16, [&](Index i) {
    const T a = i % 64 == 0 ? Limits::infinity() : next();
    const T b = next();
    return std::abs(a / b) < Limits::min() ? std::pair<Number, Number>(b, a)
                                           : std::pair<Number, Number>(a, b);
  });
}

Spec exact_spec(std::string_view name, Fn fn, DataType type, Arguments (*values)()) {
  const auto make = [=](Fixture& fixture) {
    const Arguments arguments = values();
    const Shape shape{std::ssize(arguments[0])};
    Epilogue epilogue;
    Term term{fn, type};
    for (int i = 0; i < info_of(fn).arity; ++i)
      term.args[i] = epilogue.add_operand(fixture.input_of(shape, type, arguments[i]));
    epilogue.add(term);
    return Instruction{Map{}, {}, epilogue, fixture.output(shape, type)};
  };
  return {fmt::format("{}/{}/{}", info_of(fn).name, name_of(type), name), make, {0, 0}};
}

}  // namespace

std::vector<Spec> exact_specs() {
  std::vector<Spec> specs{exact_spec("whole", Fn::pow, DataType::float32, whole_powers)};
  for (const DataType type : {DataType::float32, DataType::float64}) {
    const auto random = type == DataType::float32 ? any_digits<float> : any_digits<double>;
    specs.push_back(exact_spec("whole", Fn::div, type, whole_quotients));
    specs.push_back(exact_spec("random", Fn::div, type, random));
    specs.push_back(exact_spec("whole", Fn::sqrt, type, whole_squares));
    specs.push_back(exact_spec("random", Fn::sqrt, type, random));
  }
  return specs;
}

}  // namespace anygpu::detail::conform

#include <fmt/format.h>

#include <cmath>

#include "conform/cases.hpp"

namespace anygpu::detail::conform {
namespace {

using enum DataType;

constexpr DataType kernel_types[] = {float32, float64, int32, uint32, int64, uint64};

Array awkward_values(DataType type, Fn fn) {
  if (is_float(type)) {
    Array values{0,    1,   -1,    2,   -3,  0.5,  -0.5, 1.5,  2.5,   1e-4,   -1e-4,
                 0.03, 0.7, 1.001, 4.3, 2.1, -3.3, 3.7,  -7.5, 13.24, -20.625};
    // A power's error grows with its logarithm, and an angle's with its size.
    if (fn != Fn::pow) values.insert(values.end(), {80, -80, 89, -89, 1000, -1000});
    if (fn != Fn::pow && fn != Fn::sin && fn != Fn::cos)
      values.insert(values.end(), {3e9, -3e9, 1e19, -1e19, 2e19});
    if (fn == Fn::round || fn == Fn::floor || fn == Fn::ceil)
      values.insert(values.end(), {0x1p22 + 0.5, 0x1p25 + 1.5, -0x1p40 - 0.25, 0x1p52 - 0.5, 0x1p52 + 1});
    if (info_of(fn).domain == Domain::float32)
      values.insert(values.end(), {2049, 2051, 65519, 65520, 257, 259, 9e-8, 2e-8});
    values.insert(values.end(), {INFINITY, -INFINITY, NAN});
    return values;
  }
  Array values;
  using Limits = std::numeric_limits<std::int64_t>;
  for (const Number value : Array{0, 1, -1, 2, -2, 3, -7, 31, 100003, 0x1p30, 0x1p31 - 1, -0x1p31, 0x1p32 + 5,
                                  Limits::max(), Limits::min()}) {
    values.push_back(reference_function(Fn::convert, type, int64, {value}));
  }
  return values;
}

/// The function on every pair of awkward values.
Spec spec_for(Fn fn, DataType argument, DataType result) {
  const auto make = [=](Fixture& fixture) {
    const Array values = awkward_values(argument, fn);
    Shape shape{std::ssize(values), std::ssize(values)};
    const View line = fixture.input_of({shape[0]}, argument, values);
    const View across = line.with(line.layout.broadcast_to(shape));
    const View down = line.with(across.layout.permuted({1, 0}));
    std::vector operands{across, down, down};
    if (fn == Fn::select) operands = {fixture.input(shape, int32, 0, 2), across, down};
    if (fn == Fn::rescale || fn == Fn::rescale_once) {
      Array exponents;
      for (int exponent = -31; exponent <= 30; ++exponent) exponents.emplace_back(exponent);
      shape.insert(shape.begin(), std::ssize(exponents));
      operands[2] = fixture.input_of({shape[0], 1, 1}, int32, exponents);
      for (View& operand : operands) operand.layout = operand.layout.broadcast_to(shape);
    }
    Epilogue epilogue;
    Term term{fn, result};
    for (int i = 0; i < info_of(fn).arity; ++i) term.args[i] = epilogue.add_operand(operands[i]);
    epilogue.add(term);
    return Instruction{Map{}, {}, epilogue, fixture.output(shape, result)};
  };
  const std::string suffix = fn == Fn::convert ? fmt::format("_to_{}", name_of(result)) : "";
  // The floor only excuses a device that flushes subnormal results to zero.
  return {fmt::format("{}/{}{}", info_of(fn).name, name_of(argument), suffix),
          make,
          {result == float64 ? 1e-13 : 1e-5, result == float64 ? 1e-290 : 1e-32}};
}

bool gives(const FnInfo& info, DataType argument, DataType result) {
  if (info.fn == Fn::convert) return result != argument;
  if (info.fn != Fn::reinterpret) return result == (info.compares ? int32 : argument);
  const DataType integer = is_float(argument) ? result : argument;
  return is_float(argument) != is_float(result) && size_of(argument) == size_of(result) &&
         (integer == uint32 || integer == uint64);
}

}  // namespace

std::vector<Spec> scalar_specs() {
  std::vector<Spec> specs;
  for (const FnInfo& info : all_functions()) {
    for (const DataType type : kernel_types) {
      if (info.arity == 0 || !holds(info.domain, type)) continue;
      for (const DataType result : kernel_types) {
        if (gives(info, type, result)) specs.push_back(spec_for(info.fn, type, result));
      }
    }
  }
  return specs;
}

}  // namespace anygpu::detail::conform

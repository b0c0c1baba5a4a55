#include "lower/common/bits.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/minifloat.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

DataType unsigned_like(DataType type) { return size_of(type) == 8 ? DataType::uint64 : DataType::uint32; }

double code_of(DataType form, float value) {
  std::uint32_t code = 0;
  convert({DataType::float32, reinterpret_cast<const std::byte*>(&value)},
          {form, reinterpret_cast<std::byte*>(&code)}, 1);
  return code;
}

/// Narrow floats are computed as float32, so their own bits have to be worked out.
Value bits_of_float(const Value& x) {
  Value wide = x.builder->map(Fn::reinterpret, {x}, unsigned_like(x.type));
  if (!is_narrow(x.type)) return wide;
  if (x.type == DataType::bfloat16) return wide >> 16;
  if (x.type == DataType::float8_e8m0) return wide >> 23 & 0xff;
  const Minifloat format = x.type == DataType::float16 ? Minifloat{16, 10, 15} : Minifloat::of(x.type);
  const Value size = abs(retyped(x, DataType::float32));
  const Value normal =
      ((wide & 0x7fffffff) >> (23 - format.fraction_bits)) - ((127 - format.bias) << format.fraction_bits);
  const Value subnormal =
      cast(size * std::ldexp(1, format.bias - 1 + format.fraction_bits), DataType::uint32);
  Value code = where(size < std::ldexp(1, 1 - format.bias), subnormal, normal);
  if (format.specials == Minifloat::as_ieee)
    code = where(equal(size, INFINITY), like(code, code_of(x.type, INFINITY)), code);
  if (format.specials != Minifloat::none) code = where(is_nan(size), like(code, code_of(x.type, NAN)), code);
  return code | (wide >> 31) << (format.bits - 1);
}

Value float_from_bits(const Value& bits, DataType type) {
  Builder& builder = *bits.builder;
  if (!is_narrow(type)) return builder.map(Fn::reinterpret, {bits}, type);
  const Index count = Index{1} << bits_of(type);
  std::vector<float> values(count);
  for (std::uint32_t code = 0; float& value : values) {
    value = load_as<float>(type, reinterpret_cast<const std::byte*>(&code), 0);
    ++code;
  }
  const Value table = builder.constant(make_constant({count}, values));
  return retyped(gather(table, cast(bits & static_cast<double>(count - 1), DataType::int32), 0), type);
}

}  // namespace

Value reinterpreted(const Value& x, DataType type) {
  if (bits_of(x.type) != bits_of(type)) {
    fail<ModelError>("cannot take the {} bits of {} as {}, which has {}", bits_of(x.type), name_of(x.type),
                     name_of(type), bits_of(type));
  }
  if (x.type == type) return x;
  const Value bits = is_float(x.type) ? bits_of_float(x) : cast(x, unsigned_like(x.type));
  return is_float(type) ? float_from_bits(bits, type) : cast(bits, type);
}

}  // namespace anygpu::detail

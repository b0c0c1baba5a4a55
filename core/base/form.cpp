#include "base/form.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/minifloat.hpp"

namespace anygpu::detail {
namespace {

float from_float16(std::uint32_t bits) {
  const std::uint32_t size = bits & 0x7fff;
  const float value = size < 0x400    ? static_cast<float>(size) * 0x1p-24F
                      : size < 0x7c00 ? std::bit_cast<float>((size + (112 << 10)) << 13)
                                      : std::bit_cast<float>(size << 13 | 0x7f800000);
  return bits >> 15 == 0 ? value : -value;
}

/// Rounds to the nearest, with ties to even.
std::uint32_t to_float16(float value) {
  const float size = std::abs(value);
  const auto bits = std::bit_cast<std::uint32_t>(size);
  const std::uint32_t half = !(size < 65520)   ? (std::isnan(value) ? 0x7e00 : 0x7c00)
                             : size < 0x1p-14F ? static_cast<std::uint32_t>(std::nearbyint(size * 0x1p24F))
                                               : ((bits + 0xfff + (bits >> 13 & 1)) >> 13) - (112 << 10);
  return half | (std::signbit(value) ? 0x8000 : 0);
}

using Source = Elements<const std::byte>;
using Destination = Elements<std::byte>;

/// Calls `visit(i, bits)` for elements of a narrow form.
template <class Visit>
void for_each_code(const Source& from, Index count, Visit visit) {
  const int bits = bits_of(from.form);
  const auto walk = [&](auto read) {
    for (Index i = 0; i < count; ++i) visit(i, std::uint32_t{read(from.first + i * from.step)});
  };
  if (bits == 16) return walk([&](Index at) { return load_element<std::uint16_t>(from.array, at); });
  if (bits == 8) return walk([&](Index at) { return load_element<std::uint8_t>(from.array, at); });
  walk([&](Index at) {
    return load_element<std::uint8_t>(from.array, at * bits >> 3) >> (at * bits & 7) & ((1U << bits) - 1);
  });
}

/// Stores `code_of(i)` as the bits of each element.
template <class CodeOf>
void store_codes(const Destination& to, Index count, CodeOf code_of) {
  const int bits = bits_of(to.form);
  const auto walk = [&](auto write) {
    for (Index i = 0; i < count; ++i) write(to.first + i * to.step, static_cast<std::uint32_t>(code_of(i)));
  };
  if (bits == 16) return walk([&](Index at, std::uint16_t code) { store_element(to.array, at, code); });
  if (bits == 8) return walk([&](Index at, std::uint8_t code) { store_element(to.array, at, code); });
  walk([&](Index at, std::uint32_t code) {
    const auto mask = static_cast<std::byte>(((1U << bits) - 1) << (at * bits & 7));
    std::byte& shared = to.array[at * bits >> 3];
    shared = (shared & ~mask) | (static_cast<std::byte>(code << (at * bits & 7)) & mask);
  });
}

template <class T>
void load_values(const Source& from, Index count, T* values) {
  const auto decode = [&](auto value_of) {
    for_each_code(from, count,
                  [&](Index i, std::uint32_t code) { values[i] = saturating_cast<T>(value_of(code)); });
  };
  if (!is_narrow(from.form)) {
    for (Index i = 0; i < count; ++i)
      values[i] = load_as<T>(from.form, from.array, from.first + i * from.step);
  } else if (from.form == DataType::boolean) {
    decode([](std::uint32_t code) { return code != 0; });
  } else if (from.form == DataType::float16) {
    decode(from_float16);
  } else if (from.form == DataType::bfloat16) {
    decode([](std::uint32_t code) { return std::bit_cast<float>(code << 16); });
  } else if (from.form == DataType::float8_e8m0) {
    decode([](std::uint32_t code) {
      return code == 255 ? NAN : std::ldexp(1.0F, static_cast<int>(code) - 127);
    });
  } else if (is_minifloat(from.form)) {
    decode([format = Minifloat::of(from.form)](std::uint32_t code) { return format.decode(code); });
  } else {
    const auto sign = static_cast<std::int32_t>(-range_of(from.form).first);
    decode([=](std::uint32_t code) { return (static_cast<std::int32_t>(code) ^ sign) - sign; });
  }
}

template <class T>
void store_values(const T* values, Index count, const Destination& to) {
  const auto encode = [&](auto code_of) {
    store_codes(to, count, [&](Index i) { return code_of(static_cast<float>(values[i])); });
  };
  if (!is_narrow(to.form)) {
    for (Index i = 0; i < count; ++i) store_element(to.array, to.first + i * to.step, values[i]);
  } else if (to.form == DataType::float16) {
    encode(to_float16);
  } else if (to.form == DataType::bfloat16) {
    encode([](float value) { return std::bit_cast<std::uint32_t>(value) >> 16; });
  } else if (to.form == DataType::float8_e8m0) {
    encode([](float value) { return std::bit_cast<std::uint32_t>(value) >> 23; });
  } else if (is_minifloat(to.form)) {
    encode([format = Minifloat::of(to.form)](float value) { return format.encode(value); });
  } else {
    store_codes(to, count, [&](Index i) { return saturating_cast<std::int32_t>(values[i]); });
  }
}

template <class Word>
void copy_words(const Source& from, const Destination& to, Index count) {
  const auto [source_form, source, source_first, source_step] = from;  // Copies, which a store cannot change.
  const auto [form, destination, first, step] = to;
  Index i = 0;
  if (constexpr Index run = 64 / sizeof(Word); source_step == 0 && step == 1 && count >= run) {
    std::array<Word, run> repeated;
    repeated.fill(load_element<Word>(source, source_first));
    for (; i + run <= count; i += run)
      std::memcpy(destination + (first + i) * sizeof(Word), repeated.data(), sizeof(repeated));
  }
  for (; i < count; ++i)
    store_element(destination, first + i * step, load_element<Word>(source, source_first + i * source_step));
}

void copy_bytes(const Source& from, const Destination& to, Index count, Index size) {
  if (from.step == 1 && to.step == 1) {
    std::copy_n(from.array + from.first * size, count * size, to.array + to.first * size);
    return;
  }
  constexpr std::array by_size{copy_words<std::uint8_t>, copy_words<std::uint16_t>, copy_words<std::uint32_t>,
                               copy_words<std::uint64_t>};
  by_size[std::countr_zero(static_cast<unsigned>(size))](from, to, count);
}

}  // namespace

DataType writable_form(DataType type) {
  if (type == DataType::float4_e2m1) return DataType::float8_e4m3;
  if (bits_of(type) < 8) return range_of(type).first < 0 ? DataType::int8 : DataType::uint8;
  return readable_form(type);
}

DataType readable_form(DataType form) {
  if (form == DataType::boolean) return DataType::uint8;
  return form == DataType::float8_e8m0 ? DataType::bfloat16 : form;
}

void convert(const Source& from, const Destination& to, Index count) {
  if (from.form == to.form && bits_of(to.form) >= 8) return copy_bytes(from, to, count, bits_of(to.form) / 8);
  visit_compute_type(to.form, [&]<class T>(T) {
    std::array<T, 256> values;
    for (Index done = 0; done < count; done += std::ssize(values)) {
      const Index batch = std::min(count - done, std::ssize(values));
      load_values({from.form, from.array, from.first + done * from.step, from.step}, batch, values.data());
      store_values(values.data(), batch, {to.form, to.array, to.first + done * to.step, to.step});
    }
  });
}

bool holds_exactly(DataType form, float value) {
  std::array<std::byte, 2> stored{};
  convert({DataType::float32, reinterpret_cast<const std::byte*>(&value)}, {form, stored.data()}, 1);
  return std::bit_cast<std::uint32_t>(load_as<float>(form, stored.data(), 0)) ==
         std::bit_cast<std::uint32_t>(value);
}

}  // namespace anygpu::detail

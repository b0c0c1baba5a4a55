#include "formats/gguf_blocks.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace anygpu::detail::gguf {
namespace {

using Byte = std::uint8_t;
/// Copies one field out of a stored block: its codes, its scales or its offsets, with a byte or two for each.
using Unpack = void (*)(const Byte* __restrict block, Byte* __restrict field);

template <int first, int count>
void stored_bytes(const Byte* __restrict block, Byte* __restrict field) {
  std::copy_n(block + first, count, field);
}

/// The low nibbles of each `run` bytes come before their high ones.
template <int first, int run, int count>
void nibbles(const Byte* __restrict block, Byte* __restrict codes) {
  for (int done = 0; done < count; done += 2 * run, block += run) {
    for (int i = 0; i < run; ++i) codes[done + i] = block[first + i] & 15;
    for (int i = 0; i < run; ++i) codes[done + run + i] = block[first + i] >> 4;
  }
}

/// A word of fifth bits, then the nibbles.
template <int first>
void five_bit_codes(const Byte* __restrict block, Byte* __restrict codes) {
  nibbles<first + 4, 16, 32>(block, codes);
  for (int i = 0; i < 32; ++i) codes[i] |= (block[first + i / 8] >> i % 8 & 1) << 4;
}

/// Bit j of the ith of 32 bytes belongs to code i of run j.
void five_bit_k_codes(const Byte* __restrict block, Byte* __restrict codes) {
  nibbles<48, 32, 256>(block, codes);
  for (int run = 0; run < 8; ++run, codes += 32) {
    for (int i = 0; i < 32; ++i) codes[i] |= (block[16 + i] >> run & 1) << 4;
  }
}

/// Each half of the block has 32 bytes of upper bits, with two for each of its four runs.
void six_bit_k_codes(const Byte* __restrict block, Byte* __restrict codes) {
  nibbles<0, 64, 256>(block, codes);
  for (int run = 0; run < 8; ++run, codes += 32) {
    const Byte* const upper = block + 128 + (run < 4 ? 0 : 32);
    for (int i = 0; i < 32; ++i) codes[i] |= (upper[i] >> run % 4 * 2 & 3) << 4;
  }
}

/// Twelve bytes hold eight scales and eight minima of 6 bits. The first four of each have bytes of their own,
/// whose top bits complete the nibbles of the others. A minimum is subtracted.
template <bool of_minima>
void six_bit_fields(const Byte* __restrict block, Byte* __restrict field) {
  for (int i = 0; i < 4; ++i) {
    const int own = block[(of_minima ? 8 : 4) + i];
    const int nibble = block[12 + i] >> (of_minima ? 4 : 0) & 15;
    field[i] = (of_minima ? -1 : 1) * (own & 63);
    field[4 + i] = (of_minima ? -1 : 1) * (nibble | own >> 6 << 4);
  }
}

struct Type {
  Index number;
  DataType form;  ///< Of the elements, or of the codes once they are unpacked.
  Index elements = 1;
  Index bytes = bits_of(form) / 8;
  int code_bits = 0;
  int zero_point = 0;
  Index block_size = 32;  ///< The elements that share a scale.
  Unpack codes = nullptr;
  Unpack scales = nullptr;
  Unpack offsets = nullptr;
  Unpack scale_factors = nullptr;
  Unpack offset_factors = nullptr;
};

std::span<const Type> types() {
  using enum DataType;
  constexpr Unpack first_half = stored_bytes<0, 2>;
  constexpr Unpack second_half = stored_bytes<2, 2>;
  constexpr Unpack k_scales = six_bit_fields<false>;
  constexpr Unpack k_offsets = six_bit_fields<true>;
  static const Type all[] = {
      {0, float32},
      {1, float16},
      {30, bfloat16},
      {2, uint8, 32, 18, 4, 8, 32, nibbles<2, 16, 32>, first_half},
      {3, uint8, 32, 20, 4, 0, 32, nibbles<4, 16, 32>, first_half, second_half},
      {6, uint8, 32, 22, 5, 16, 32, five_bit_codes<2>, first_half},
      {7, uint8, 32, 24, 5, 0, 32, five_bit_codes<4>, first_half, second_half},
      {8, int8, 32, 34, 8, 0, 32, stored_bytes<2, 32>, first_half},
      {12, uint8, 256, 144, 4, 0, 32, nibbles<16, 32, 256>, k_scales, k_offsets, first_half, second_half},
      {13, uint8, 256, 176, 5, 0, 32, five_bit_k_codes, k_scales, k_offsets, first_half, second_half},
      {14, uint8, 256, 210, 6, 32, 16, six_bit_k_codes, stored_bytes<192, 16>, nullptr, stored_bytes<208, 2>},
  };
  return all;
}

std::string name_of_type(Index number) {
  static constexpr std::string_view names[] = {
      "F32",   "F16",        "Q4_0",       "Q4_1",       "Q4_2",     "Q4_3",     "Q5_0",
      "Q5_1",  "Q8_0",       "Q8_1",       "Q2_K",       "Q3_K",     "Q4_K",     "Q5_K",
      "Q6_K",  "Q8_K",       "IQ2_XXS",    "IQ2_XS",     "IQ3_XXS",  "IQ1_S",    "IQ4_NL",
      "IQ3_S", "IQ2_S",      "IQ4_XS",     "I8",         "I16",      "I32",      "I64",
      "F64",   "IQ1_M",      "BF16",       "Q4_0_4_4",   "Q4_0_4_8", "Q4_0_8_8", "TQ1_0",
      "TQ2_0", "IQ4_NL_4_4", "IQ4_NL_4_8", "IQ4_NL_8_8", "MXFP4",    "NVFP4",    "Q1_0"};
  return number >= 0 && number < std::ssize(names) ? std::string(names[number])
                                                   : fmt::format("number {}", number);
}

const Type& type_of(Index number) {
  const std::span<const Type> all = types();
  if (const auto found = std::ranges::find(all, number, &Type::number); found != all.end()) return *found;
  std::vector<std::string> names;
  for (const Type& type : all) names.push_back(name_of_type(type.number));
  fail<UnsupportedError>("the type {} is not supported; quantise the model to one of {}",
                         name_of_type(number), fmt::join(names, ", "));
}

/// One field of all the blocks.
class Field final : public Recipe {
 public:
  Field(SharedBytes stored, Index block_bytes, Unpack unpack, std::size_t field_bytes)
      : stored_(std::move(stored)), block_bytes_(block_bytes), unpack_(unpack), field_bytes_(field_bytes) {}

  SharedBytes compute() const override {
    const std::size_t count = stored_.span().size() / block_bytes_;
    std::vector<std::byte> result(count * field_bytes_);
    for (std::size_t i = 0; i < count; ++i) {
      unpack_(reinterpret_cast<const Byte*>(&stored_.span()[i * block_bytes_]),
              reinterpret_cast<Byte*>(&result[i * field_bytes_]));
    }
    stored_.release_pages();
    return SharedBytes(std::move(result));
  }

 private:
  SharedBytes stored_;
  std::size_t block_bytes_;
  Unpack unpack_;
  std::size_t field_bytes_;
};

}  // namespace

Index row_bytes(Index type, Index columns) {
  const Type& stored = type_of(type);
  if (columns % stored.elements != 0) {
    fail<ModelError>("rows of {} elements are no whole number of {}'s blocks of {}", columns,
                     name_of_type(type), stored.elements);
  }
  return columns / stored.elements * stored.bytes;
}

ConstantPtr matrix_of(Index type, const ConstantPtr& stored) {
  using enum DataType;
  const Type& how = type_of(type);
  const Index rows = stored->shape[0];
  const Index columns = stored->shape[1] / how.bytes * how.elements;
  if (!how.codes)
    return std::make_shared<const Constant>(
        Constant{float32, {rows, columns}, how.form, stored->key, stored->data});

  // Each value of a field stands for `span` elements.
  const auto field = [&](std::string_view name, Unpack unpack, DataType form, Index span) -> ConstantPtr {
    if (!unpack) return nullptr;
    return make_deferred(
        form, form, {rows, columns / span}, fmt::format("{} of {}", name, stored->key.hex()),
        std::make_shared<Field>(stored->data, how.bytes, unpack, bytes_for(form, how.elements / span)));
  };
  const auto parameter = [&](const std::string& name, Unpack values, Unpack factors) {
    return Blocks::Parameter{field(name, values, factors ? int8 : float16, how.block_size),
                             {columns / how.block_size, 1, 0},
                             0,
                             field("factors of " + name, factors, float16, Blocks::factor_span)};
  };
  Blocks blocks{.codes = field("codes", how.codes, how.form, 1),
                .length = columns,
                .size = how.block_size,
                .scales = parameter("scales", how.scales, how.scale_factors),
                .used_bits = how.code_bits};
  if (how.zero_point != 0) blocks.zero_points = {make_constant<std::int32_t>({}, {how.zero_point})};
  if (how.offsets) blocks.offsets = parameter("offsets", how.offsets, how.offset_factors);
  return make_blocked(float32, std::move(blocks));
}

ConstantPtr row_of(Index type, const Constant& stored, Index row) {
  const Index bytes = stored.shape[1];
  const auto source = stored.bytes().subspan(row * bytes, bytes);
  return matrix_of(type,
                   make_weight(DataType::uint8, {1, bytes}, SharedBytes({source.begin(), source.end()})));
}

}  // namespace anygpu::detail::gguf

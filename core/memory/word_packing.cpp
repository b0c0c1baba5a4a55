#include "memory/word_packing.hpp"

#include <algorithm>
#include <cstring>

namespace anygpu::detail {
namespace {

/// The fields of `bits` at the bottom of each of eight bytes, side by side.
std::uint32_t squeezed(std::uint64_t bytes, int bits) {
  bytes &= 0x0101010101010101 * ((1U << bits) - 1);
  bytes = (bytes | bytes >> (8 - bits)) & 0x00ff00ff00ff00ff;
  bytes = (bytes | bytes >> (16 - 2 * bits)) & 0x0000ffff0000ffff;
  return static_cast<std::uint32_t>(bytes | bytes >> (32 - 4 * bits));
}

/// Fills in one column of one panel at a time.
class ColumnPacker {
 public:
  ColumnPacker(const Constant& constant, const WordPacking& packing)
      : constant_(constant),
        source_(constant.blocks ? *constant.blocks->codes : constant),
        packing_(packing),
        panels_(packing.panels),
        taps_(packing.matrix.axes(packing.batch_axes, -2)),
        k_(packing.matrix.size(-2)),
        k_stride_(packing.matrix.stride(-2)),
        codes_(panels_.tap_rows * panels_.codes_per_word(), panels_.right_zero_point),
        words_(panels_.rows) {
    taps_.offset = 0;
  }

  /// `first` is the position of the column's first element in the constant, and `column` its first word.
  void pack(Index first, std::byte* column) {
    std::ranges::fill(words_, 0);
    std::uint32_t sum = 0;
    for (Index tap = 0; tap < taps_.count(); ++tap) {
      const Index start = first + taps_.offset_of(tap);
      load_codes(start);
      pack_codes(&words_[tap * panels_.tap_rows]);
      if (constant_.blocks) {
        pack_parameters(*constant_.blocks, tap, start);
      } else {
        for (const std::uint8_t code : codes_)
          sum += static_cast<std::int8_t>(code) - panels_.right_zero_point;
      }
    }
    if (panels_.kind == Panels::bytes) words_[panels_.parameter_row] = sum * -panels_.left_zero_point;
    for (Index row = 0; row < panels_.rows; ++row) store_element(column, row * packing_.width, words_[row]);
  }

 private:
  void load_codes(Index start) {
    convert({source_.form, source_.bytes().data(), start, k_stride_},
            {writable_form(source_.form), reinterpret_cast<std::byte*>(codes_.data())}, k_);
    if (const int shift = packing_.code_shift; shift != 0) {
      for (std::uint8_t& code : std::span(codes_).first(k_)) code += shift;
    }
  }

  void pack_codes(std::uint32_t* words) {
    const auto* const codes = reinterpret_cast<const std::byte*>(codes_.data());
    const auto octet = [&](Index index) { return load_element<std::uint64_t>(codes, index); };
    const int high_bits = panels_.high_bits;
    if (panels_.code_bits == 8) {
      std::memcpy(words, codes, codes_.size());
    } else if (panels_.code_bits == 4) {
      for (Index row = 0; row < panels_.tap_rows; ++row) words[row] = squeezed(octet(row), 4);
    } else {
      for (Index row = 0; row < panels_.tap_rows; ++row)
        words[row] = squeezed(octet(2 * row), 2) | squeezed(octet(2 * row + 1), 2) << 16;
    }
    for (Index row = 0; high_bits > 0 && row < panels_.tap_rows; ++row)
      words_[panels_.high_row + row * high_bits / 4] |= squeezed(octet(row) >> 4, 4) << row * high_bits % 4;
  }

  std::byte* row_at(Index row) { return reinterpret_cast<std::byte*>(words_.data() + row); }

  void pack_parameters(const Blocks& blocks, Index tap, Index start) {
    using enum DataType;
    const Index count = std::max<Index>(panels_.tap_blocks, 1);
    const Index first_block = tap * panels_.tap_blocks;
    const auto along_k = [&](const Blocks::Parameter& parameter) {
      return Elements<const std::byte>{parameter.values->form, parameter.values->bytes().data(),
                                       blocks.position_in(parameter, start), parameter.strides[1]};
    };
    const auto put = [&](const Blocks::Parameter& parameter, Index row, Index half_of_word) {
      const int bits = panels_.scale_bits;
      convert(along_k(parameter),
              {bits == 8    ? int8
               : bits == 16 ? float16
                            : float32,
               row_at(row), first_block},
              count);
      if (!parameter.factors) return;
      convert({float16, parameter.factors->bytes().data(), start / Blocks::factor_span},
              {float16, row_at(panels_.factor_row), half_of_word, 2}, ceil_div(k_, Blocks::factor_span));
    };
    put(blocks.scales, panels_.parameter_row, 0);
    if (blocks.offsets) put(*blocks.offsets, panels_.offset_row, 1);
    if (!blocks.zero_points || panels_.zero_point_bits == 0) return;
    std::vector<float> points(count);
    auto* const bytes = reinterpret_cast<std::byte*>(points.data());
    convert(along_k(*blocks.zero_points), {float32, bytes}, count);
    for (float& point : points) point += static_cast<float>(packing_.code_shift);
    convert({float32, bytes},
            {panels_.zero_point_bits == 8 ? uint8 : float32, row_at(panels_.zero_point_row), first_block},
            count);
  }

  const Constant& constant_;
  const Constant& source_;
  const WordPacking& packing_;
  const Panels& panels_;
  Layout taps_;
  Index k_;
  Index k_stride_;
  std::vector<std::uint8_t> codes_;   ///< Of one tap, padded to whole words.
  std::vector<std::uint32_t> words_;  ///< One for each row.
};

}  // namespace

std::vector<std::byte> packed_words(const Constant& constant, const WordPacking& packing, Index words) {
  std::vector<std::byte> result(words * 4);
  const Layout batches = packing.matrix.axes(0, packing.batch_axes);
  const Index columns = packing.matrix.size(-1);
  const Index panels = ceil_div(columns, packing.width);
  const Index panel_words = words / (batches.count() * panels);
  ColumnPacker packer(constant, packing);
  for (Index batch = 0; batch < batches.count(); ++batch) {
    for (Index column = 0; column < columns; ++column) {
      const Index word = (batch * panels + column / packing.width) * panel_words + column % packing.width;
      packer.pack(batches.offset_of(batch) + column * packing.matrix.stride(-1), &result[word * 4]);
    }
  }
  return result;
}

}  // namespace anygpu::detail

#include "memory/word_packing.hpp"

#include <algorithm>
#include <numeric>

namespace anygpu::detail {
namespace {

/// Fills in one column of one panel at a time.
class ColumnPacker {
 public:
  ColumnPacker(const Constant& constant, const WordPacking& packing)
      : constant_(constant),
        codes_(constant.blocks ? *constant.blocks->codes : constant),
        packing_(packing),
        panels_(packing.panels),
        taps_(packing.matrix.axes(packing.batch_axes, -2)),
        k_(packing.matrix.size(-2)),
        k_stride_(packing.matrix.stride(-2)),
        values_(panels_.tap_rows * panels_.codes_per_word(), panels_.right_zero_point - packing.code_shift) {
    taps_.offset = 0;
  }

  /// `first` is the position of the column's first element in the constant, and `column` its first word.
  void pack(Index first, std::byte* column) {
    column_ = column;
    std::uint32_t sum = 0;
    for (Index tap = 0; tap < taps_.count(); ++tap) {
      const Index start = first + taps_.offset_of(tap);
      convert({codes_.form, codes_.bytes().data(), start, k_stride_},
              {DataType::int32, reinterpret_cast<std::byte*>(values_.data())}, k_);
      pack_codes(tap * panels_.tap_rows);
      sum += static_cast<std::uint32_t>(std::reduce(values_.begin(), values_.begin() + k_, Index{0}));
      if (constant_.blocks) pack_parameters(*constant_.blocks, tap, start);
    }
    if (panels_.kind != Panels::bytes) return;
    sum += taps_.count() * k_ * (packing_.code_shift - panels_.right_zero_point);
    store_element<std::uint32_t>(column, panels_.parameter_row * packing_.width,
                                 sum * -panels_.left_zero_point);
  }

 private:
  void pack_codes(Index first_row) const {
    const int bits = panels_.code_bits;
    const std::int32_t* value = values_.data();
    for (Index row = first_row; row < first_row + panels_.tap_rows; ++row) {
      std::uint32_t word = 0;
      for (int shift = 0; shift < 32; shift += bits)
        word |= ((*value++ + packing_.code_shift) & ((1U << bits) - 1)) << shift;
      store_element(column_, row * packing_.width, word);
    }
  }

  void pack_parameters(const Blocks& blocks, Index tap, Index start) const {
    for (Index k = 0, block = tap * panels_.tap_blocks; k < k_; k += panels_.block_size, ++block) {
      const Index element = start + k * k_stride_;
      const double zero_point = blocks.zero_points ? blocks.value_of(*blocks.zero_points, element) : 0;
      put(blocks.value_of(blocks.scales, element),
          panels_.scale_bits == 16 ? DataType::float16 : DataType::float32, panels_.parameter_row, block);
      put(zero_point + packing_.code_shift,
          panels_.zero_point_bits == 8 ? DataType::uint8 : DataType::float32, panels_.zero_point_row, block);
    }
  }

  void put(double value, DataType form, Index first_row, Index block) const {
    const Index per_word = 32 / bits_of(form);
    std::byte* const word = column_ + (first_row + block / per_word) * packing_.width * 4;
    convert({DataType::float64, reinterpret_cast<const std::byte*>(&value)}, {form, word, block % per_word},
            1);
  }

  const Constant& constant_;
  const Constant& codes_;
  const WordPacking& packing_;
  const Panels& panels_;
  Layout taps_;
  Index k_;
  Index k_stride_;
  std::vector<std::int32_t> values_;  ///< One tap's codes, padded to whole words.
  std::byte* column_ = nullptr;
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

#include "select/word_panels.hpp"

#include <algorithm>
#include <utility>

namespace anygpu::detail {
namespace {

/// What takes the values of a form to the range of a signed or an unsigned one, both of so many bits.
int shift_to(bool is_unsigned, DataType form, int bits = 8) {
  const int half = 1 << (bits - 1);
  const bool is_signed = range_of(form).first < 0;
  return is_signed != is_unsigned ? 0 : is_unsigned ? half : -half;
}

WordPacking with_codes_of(int bits, const View& weights, Index batch_axes) {
  WordPacking packing{weights.layout.without_repeats(batch_axes), batch_axes};
  Panels& panels = packing.panels;
  panels.code_bits = bits;
  panels.tap_rows = ceil_div(weights.size(-2), panels.codes_per_word());
  panels.parameter_row = weights.layout.axes(batch_axes, -2).count() * panels.tap_rows;
  return packing;
}

WordPacking of_bytes(const Instruction& gemm, Index batch_axes, const Function& function,
                     const Tuning& tuning) {
  const View& left = gemm.inputs[0];
  const View& weights = gemm.inputs[1];
  WordPacking packing = with_codes_of(8, weights, batch_axes);
  packing.code_shift = shift_to(false, function.form_of(weights));
  Panels& panels = packing.panels;
  panels.kind = Panels::bytes;
  panels.is_left_unsigned = tuning.dots_take_unsigned_left;
  panels.left_zero_point = left.zero_point + shift_to(panels.is_left_unsigned, function.form_of(left));
  panels.rows = panels.parameter_row + 1;
  panels.right_zero_point = weights.zero_point + packing.code_shift;
  return packing;
}

/// A position or a stride in a blocked constant, as steps along [outer, length, inner].
std::array<Index, 3> digits_of(Index elements, const Blocks& blocks) {
  return {elements / blocks.inner / blocks.length, elements / blocks.inner % blocks.length,
          elements % blocks.inner};
}

/// How the weights' blocks lie along K.
struct BlockRun {
  Index size;
  bool is_shared_by_taps;
};

/// Empty unless, in each tap of each column, the blocks are runs of one size that start at the tap's start.
std::optional<BlockRun> run_of(const Blocks& blocks, const Layout& matrix, Index batch_axes) {
  const auto varies = [&](std::size_t digit) {
    return blocks.scales.strides[digit] != 0 ||
           (blocks.zero_points && blocks.zero_points->strides[digit] != 0);
  };
  const auto changes_block = [&](Index axis) {
    const auto steps = digits_of(matrix.stride(axis), blocks);
    return matrix.size(axis) > 1 &&
           ((steps[0] != 0 && varies(0)) || (steps[1] != 0 && varies(1)) || (steps[2] != 0 && varies(2)));
  };
  const Index k_axis = matrix.rank() - 2;
  const BlockRun whole_tap{
      matrix.size(k_axis),
      std::ranges::none_of(slice_of(all_axes(k_axis), batch_axes, k_axis), changes_block)};
  if (!varies(0) && !varies(1) && !varies(2)) return whole_tap;

  // The digits of an element must be the sums of those of its coordinates, with no carry.
  std::array<Index, 3> last = digits_of(matrix.offset, blocks);
  bool starts_blocks = last[1] % blocks.size == 0;
  for (Index axis = 0; axis < matrix.rank(); ++axis) {
    if (matrix.size(axis) == 1) continue;
    if (matrix.stride(axis) < 0) return std::nullopt;
    const auto steps = digits_of(matrix.stride(axis), blocks);
    for (std::size_t digit = 0; digit < 3; ++digit) last[digit] += steps[digit] * (matrix.size(axis) - 1);
    starts_blocks &= axis == k_axis || steps[1] % blocks.size == 0;
  }
  if (last[1] >= blocks.length || last[2] >= blocks.inner) return std::nullopt;
  if (!changes_block(k_axis)) return whole_tap;
  if (matrix.stride(k_axis) != blocks.inner || blocks.length == 1 || !starts_blocks) return std::nullopt;
  return blocks.size >= whole_tap.size ? whole_tap : BlockRun{blocks.size, false};
}

bool is_code(const Blocks& blocks, Index position, int code_shift) {
  const Constant& points = *blocks.zero_points->values;  // NOLINT(bugprone-unchecked-optional-access)
  return !is_float(points.form) && std::in_range<std::uint8_t>(points.at<Index>(position) + code_shift);
}

void choose_zero_points(const Blocks& blocks, WordPacking& packing) {
  Panels& panels = packing.panels;
  const auto fits = [&](Index position) { return is_code(blocks, position, packing.code_shift); };
  const std::optional<Blocks::Parameter>& points = blocks.zero_points;
  if (!points || (points->is_uniform() && fits(points->offset))) {
    panels.zero_point_bits = 0;
    panels.right_zero_point = packing.code_shift + (points ? points->values->at<int>(points->offset) : 0);
    return;
  }
  const bool are_bytes = writable_form(points->values->form) == writable_form(blocks.codes->form) ||
                         std::ranges::all_of(all_axes(element_count(points->values->shape)), fits);
  panels.zero_point_bits = are_bytes ? 8 : 32;
}

void lay_out_rows(Panels& panels, const Blocks& blocks, Index k) {
  const Index count = std::max<Index>(panels.parameter_row / panels.tap_rows * panels.tap_blocks, 1);
  panels.rows = panels.parameter_row;
  const auto add_rows = [&](Index fields, int bits) {
    return std::exchange(panels.rows, panels.rows + ceil_div(fields * bits, 32));
  };
  add_rows(count, panels.scale_bits);
  panels.zero_point_row = add_rows(count, panels.zero_point_bits);
  if (blocks.offsets) panels.offset_row = add_rows(count, panels.scale_bits);
  if (blocks.scales.factors) panels.factor_row = add_rows(ceil_div(k, Blocks::factor_span), 32);
  panels.high_row = add_rows(k, panels.high_bits);
}

std::optional<WordPacking> of_blocks(const View& weights, const Blocks& blocks, Index batch_axes) {
  const int bits = blocks.code_bits();
  const int high_bits = bits == 5 || bits == 6 ? bits - 4 : 0;
  WordPacking packing = with_codes_of(bits - high_bits, weights, batch_axes);
  packing.code_shift = shift_to(true, blocks.codes->form, bits);
  Panels& panels = packing.panels;
  const std::optional<BlockRun> run = run_of(blocks, weights.layout, batch_axes);
  if (!run || (run->size < weights.size(-2) && run->size % panels.codes_per_word() != 0)) return std::nullopt;
  // Only GGUF has these, and its matrices are read along whole rows.
  const bool has_one_tap = panels.parameter_row == panels.tap_rows;
  if ((high_bits > 0 || blocks.scales.factors) && (!has_one_tap || weights.layout.stride(-2) != 1))
    return std::nullopt;
  panels.kind = Panels::blocked;
  panels.block_size = run->size;
  panels.tap_blocks = run->is_shared_by_taps ? 0 : ceil_div(weights.size(-2), run->size);
  panels.high_bits = high_bits;
  panels.scale_bits = blocks.scales.factors ? 8 : blocks.scales.values->form == DataType::float16 ? 16 : 32;
  choose_zero_points(blocks, packing);
  lay_out_rows(panels, blocks, weights.size(-2));
  return packing;
}

}  // namespace

std::optional<WordPacking> word_packing_for(const Instruction& gemm, Index batch_axes,
                                            const Function& function, const Tuning& tuning) {
  if (function.is_byte_product(gemm.inputs)) return of_bytes(gemm, batch_axes, function, tuning);
  return blocked_packing_for(gemm.inputs[1], batch_axes, function);
}

std::optional<WordPacking> blocked_packing_for(const View& weights, Index batch_axes,
                                               const Function& function) {
  const Blocks* blocks = function.blocks_of(weights);
  return blocks && weights.count() > 0 ? of_blocks(weights, *blocks, batch_axes) : std::nullopt;
}

View add_word_panels(const View& weights, const WordPacking& packing, Function& function) {
  const Shape panels{ceil_div(weights.size(-1), packing.width), packing.panels.rows, packing.width};
  const View words = function.allocate(
      DataType::uint32,
      Layout::row_major(joined(slice_of(packing.matrix.shape, 0, packing.batch_axes), panels)));
  function.storages[words.storage].constant = function.storages[weights.storage].constant;
  function.storages[words.storage].words = std::make_shared<const WordPacking>(packing);
  return words.with(
      words.layout.broadcast_to(joined(slice_of(weights.shape(), 0, packing.batch_axes), panels)));
}

}  // namespace anygpu::detail

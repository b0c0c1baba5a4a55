#include "select/gemm_operands.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "select/legalize.hpp"
#include "select/matvec_launch.hpp"
#include "select/split.hpp"
#include "select/word_panels.hpp"

namespace anygpu::detail {
namespace {

/// Packing a right-hand matrix at run time pays only if at least this many rows will pass over its panels.
constexpr Index least_rows_for_packing = 256;

class GemmPacker {
 public:
  GemmPacker(Instruction& gemm, Function& function, Repacker& repacker, const Target& target)
      : gemm_(gemm),
        left_(gemm.inputs[0]),
        right_(gemm.inputs[1]),
        batch_axes_(gemm.is<Conv>() ? 1 : right_.rank() - 2),
        function_(function),
        repacker_(repacker),
        capabilities_(target.capabilities),
        tuning_(target.tuning) {}

  void pack() {
    std::optional<WordPacking> words = word_packing_for(gemm_, batch_axes_, function_, tuning_);
    if (words) gemm_.panels = words->panels;
    const bool of_bytes = gemm_.panels.kind == Panels::bytes;
    const Index rows = of_bytes ? gemm_.panels.rows : right_.layout.axes(batch_axes_, -1).count();
    gemm_.panels.tile_vectors = tile_vectors_for(gemm_, rows, tuning_);
    const Index tile = Index{tuning_.lanes} * gemm_.panels.tile_vectors;
    // A power of two, so that kernels find a panel by a shift.
    const auto tiles = static_cast<std::uint64_t>(ceil_div(gemm_.output.size(-1), tile));
    const Index width = tile * static_cast<Index>(std::bit_floor(
                                   std::min<std::uint64_t>(tuning_.panel_tiles, std::bit_ceil(tiles))));

    left_ = repacker_.with_unit_columns(left_);
    if (of_bytes) {
      left_ = repacker_.with_word_rows(left_);
    } else if (tuning_.is_one_core() || bits_of(function_.form_of(left_)) < 8) {
      left_ = repacker_.with_unit_columns(repacker_.widened(left_));
    }
    if (words) words->width = width;
    right_ = words ? add_word_panels(right_, *words, function_) : plain_panels(width);
    if (gemm_.is<Conv>() && capabilities_.has_pointers) gemm_.inputs.push_back(padding_pixel());
  }

 private:
  /// Such a kernel broadcasts each left-hand element, and converting them one by one would take as long as
  /// the multiplications.

  View plain_panels(Index width) const {
    if (function_.is_constant(right_)) return repacker_.packed(right_, batch_axes_, width);
    View right = capabilities_.takes_primitives ? repacker_.widened(right_) : right_;
    // The panels of a matrix that is read in place reach past its end, so it may fill only half a binding.
    const bool fits =
        gemm_.is<MatMul>() && byte_range_of(right).second <= capabilities_.max_binding_bytes / 2;
    const Index rows = gemm_.output.size(-2);
    if (fits && rows == 1 && capabilities_.vector_alignment == 1) right = repacker_.with_unit_columns(right);
    const bool in_place = fits && has_vector_rows(right.layout, capabilities_) &&
                          (rows < least_rows_for_packing || right.size(-1) <= width);
    return in_place ? as_panels(right, width) : repacker_.packed(right, batch_axes_, width);
  }

  /// Every form stores zero as zero bits, so only a zero point needs others.
  View padding_pixel() const {
    const Index words = ceil_div(left_.size(-1) * bits_of(function_.form_of(left_)), 32);
    const std::uint32_t word = static_cast<std::uint8_t>(left_.zero_point) * 0x01010101U;
    return function_.add_constant(make_constant({words}, std::vector(words, word)));
  }

  Instruction& gemm_;
  View& left_;
  View& right_;
  Index batch_axes_;
  Function& function_;
  Repacker& repacker_;
  const Capabilities& capabilities_;
  const Tuning& tuning_;
};

}  // namespace

void pack_gemm(Instruction& gemm, Function& function, Repacker& repacker, const Target& target) {
  Instruction partner = gemm;
  GemmPacker(gemm, function, repacker, target).pack();
  if (!is_merged_product(partner)) return;
  if (std::get<MatMul>(gemm.primitive).is_paired) {
    partner.inputs = {gemm.inputs[0], partner.inputs[2]};
    GemmPacker(partner, function, repacker, target).pack();
    gemm.inputs[2] = partner.inputs[1];
    if (partner.panels != gemm.panels || !function.is_constant(gemm.inputs[2]) ||
        function.form_of(gemm.inputs[2]) != function.form_of(gemm.inputs[1]))
      fail<UnsupportedError>("paired weights must be stored alike");
  }
  if (!suits_matvec(gemm, function, target))
    fail<UnsupportedError>("only the matrix-vector kernel takes a norm or paired weights");
}

}  // namespace anygpu::detail

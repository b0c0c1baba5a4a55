#pragma once

#include "base/shape.hpp"

namespace anygpu::detail {

/// How the selector has packed the right-hand operand of a MatMul or a Conv. A panel holds some neighbouring
/// columns, as rows of one element for each column.
///
/// Unless a panel is plain, its elements are 32-bit words. A word holds the codes of several neighbours along
/// K, the first in its lowest bits, so one vector load serves several steps. Each tap starts a new row. After
/// the rows of codes come the rows of parameters, packed in the same way.
struct Panels {
  /// The kernels know these by their numbers.
  enum Kind : std::uint8_t {
    plain,
    /// Signed bytes, for a left-hand operand of bytes. One more row holds what each sum starts from, which
    /// takes off the share of the left-hand zero point.
    bytes,
    /// Unsigned codes, then the rows that the fields below name.
    blocked,
  };

  Kind kind = plain;
  int tile_vectors = 1;  ///< Across the register tile that the panels' width was chosen for.
  int code_bits = 8;
  Index tap_rows = 0;
  Index parameter_row = 0;
  Index rows = 0;

  // Of bytes. Both zero points are those of the bytes as the dot product takes them.
  bool is_left_unsigned = false;
  int left_zero_point = 0;
  int right_zero_point = 0;  ///< It also pads each tap's last word, where it cancels whatever it meets.

  // Of blocked panels, whose scales start at `parameter_row`.
  Index block_size = 0;
  Index tap_blocks = 0;  ///< 0 if all the taps share one block.
  /// Of a code of 5 or 6 bits, those above the lowest 4. They have rows of their own, in which a word serves
  /// 4 / high_bits words of codes: code i of the jth has its bits at 4 * i + j * high_bits.
  int high_bits = 0;
  Index high_row = 0;
  int scale_bits = 32;      ///< Of the offsets too. With 8 they are signed integers, which have factors.
  int zero_point_bits = 8;  ///< 32 for floats, and 0 if all the blocks have `right_zero_point`.
  Index zero_point_row = 0;
  Index offset_row = 0;  ///< 0 if there are none.
  /// A word for each 256 codes, with the float16 factors of their scales and of their offsets.
  Index factor_row = 0;

  bool operator==(const Panels&) const = default;

  Index codes_per_word() const { return 32 / code_bits; }
};

}  // namespace anygpu::detail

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
    /// Unsigned codes, then the float scales of their blocks, then the zero points.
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

  // Of blocked panels.
  Index block_size = 0;
  Index tap_blocks = 0;  ///< 0 if all the taps share one block.
  int scale_bits = 32;
  int zero_point_bits = 8;  ///< 32 for floats.
  Index zero_point_row = 0;

  Index codes_per_word() const { return 32 / code_bits; }
};

}  // namespace anygpu::detail

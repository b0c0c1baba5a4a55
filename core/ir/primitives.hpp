#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <variant>

#include "base/shape.hpp"
#include "ir/expression.hpp"

// What every op lowers to. Shapes here are logical: any strides are allowed, and the selector copies an
// operand that its kernel cannot read in place.
namespace anygpu::detail {

/// A window sliding over depth, height and width. Images with fewer axes have leading axes of size one.
struct Window {
  using Triple = std::array<Index, 3>;
  Triple size{1, 1, 1};
  Triple stride{1, 1, 1};
  Triple dilation{1, 1, 1};
  Triple pad{0, 0, 0};  ///< Before the first element. The output's shape implies what follows the last.

  Index taps() const { return size[0] * size[1] * size[2]; }
};

/// No inputs: the instruction's epilogue is all there is.
struct Map {};

/// [batch..., M, K] x [batch..., K, N] -> [batch..., M, N]
/// MatMul, Conv and Depthwise sum in the compute type, and multiply faster if both inputs are int16.
/// That is also the type of bytes less their zero point.
struct MatMul {
  /// Set only by the selector: the device's BLAS runs it, and it takes no epilogue.
  bool by_library = false;
};

/// [groups, N, D, H, W, C] * [groups, KD, KH, KW, C, O] -> [groups, N, OD, OH, OW, O]
struct Conv {
  Window window;
  Index zero_channels = 0;  ///< Of C: those that only pad it, and so count as no work.
};

/// [N, D, H, W, C] * [KD, KH, KW, C] -> [N, OD, OH, OW, C]
struct Depthwise {
  Window window;
};

/// [N, D, H, W, C] -> [N, OD, OH, OW, C], over the taps that fall inside the image.
struct Pool {
  Fn combine;  ///< add or max
  Window window;
};

/// [outer..., length] -> [outer...]
struct Reduce {
  Fn combine;  ///< add, mul, min or max
};

/// float32 [outer..., length] -> the same, each row on its own.
struct Normalize {
  enum Kind : std::uint8_t { softmax, log_softmax, standardize, root_mean_square };
  Kind kind;
  float epsilon = 0;
  bool zeroes_masked_rows = false;  ///< The softmax of a row that is all -inf is 0 instead of NaN.

  /// For a softmax, what is subtracted from a row if its maximum is less.
  float least_peak() const {
    return zeroes_masked_rows ? std::numeric_limits<float>::lowest()
                              : -std::numeric_limits<float>::infinity();
  }
};

/// softmax(scale * queries x keys + mask) x values, in float32, without storing the scores.
/// Queries [batch..., M, D], keys [batch..., D, N], values [batch..., N, E] and perhaps a mask
/// [batch..., M, N] -> [batch..., M, E]. There is at least one key. The host has no such primitive.
struct Attention {
  float scale = 1;
  Normalize softmax{Normalize::softmax};
};

/// [outer..., rows, columns] -> the same with more of both, which are zeros. The input is not empty, and the
/// host has no such primitive.
struct PadMatrices {
  Index rows_before = 0;
  Index columns_before = 0;
};

/// [outer, choices, inner], indices [count] -> [outer, count, inner]. Negative indices count from the end,
/// and one out of range fails the run.
struct Gather {
  /// Set only by the selector, when the input is one piece of a table that is too large to bind.
  Index first_choice = 0;
  std::optional<Index> all_choices;
};

/// Where the first Gather of a run to meet an index outside [-choices, choices) says so. All the Gathers of a
/// program share one.
struct IndexFault {
  std::int32_t index = 0;  ///< 0 if there is no fault, and the largest int32 for an index beyond 32 bits.
  std::int32_t choices = 0;
  std::int32_t node = 0;
};

/// Data [outer, choices, inner], int32 indices and updates [outer, count, inner] -> the data, with the
/// updates applied in order. The indices are in range. It takes no epilogue.
struct Scatter {
  std::optional<Fn> combine;  ///< add, mul, min or max. Without one, an update replaces.
};

/// No inputs -> int32 [count]: 0, 1, 2...
struct Iota {};

/// [outer..., length, columns] -> the same: each element combined with all before it, in order.
struct Scan {
  Fn combine;  ///< add or admit
};

/// One pass of a stable merge sort. Keys and int32 positions [rows, length] -> positions. Those given are
/// sorted by key in runs of `run`, and those returned in runs twice as long. NaN counts as the largest key.
struct Merge {
  Index run;
  bool descending;
};

/// [N, 1, H, W, C] -> [N, 1, tiles down, tiles across, place in the tile, C], with no epilogue.
/// Only the selector makes this and WinogradOutput, for the two ends of a Winograd convolution. The window
/// covers a whole tile.
struct WinogradInput {
  Window window;
};

/// [N, 1, tiles down, tiles across, place in the tile, O] -> [1, N, 1, OH, OW, O]
struct WinogradOutput {
  Index tile;
};

using Primitive = std::variant<Map, MatMul, Conv, Depthwise, Pool, Reduce, Normalize, Attention, PadMatrices,
                               Gather, Scatter, Iota, Scan, Merge, WinogradInput, WinogradOutput>;

}  // namespace anygpu::detail

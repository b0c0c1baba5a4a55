#pragma once

#include <algorithm>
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

  // Only a product of a few rows by weights takes on its neighbours' work. Each adds an input, in this order.
  /// A second [K, N]. The epilogue sees its product as the `partner`.
  bool is_paired = false;
  /// If set, each left-hand row is first scaled to a mean square of one, and multiplied by gains [K].
  std::optional<float> epsilon = {};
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

  bool is_any_softmax() const { return kind == softmax || kind == log_softmax; }
  /// For a softmax, what is subtracted from a row if its maximum is less.
  float least_peak() const {
    return zeroes_masked_rows ? std::numeric_limits<float>::lowest()
                              : -std::numeric_limits<float>::infinity();
  }
};

/// softmax(scoring(queries x keys)) x values, in float32, without storing the scores.
/// Queries [batch..., M, D], keys [batch..., D, N] and values [batch..., N, E] -> [batch..., M, E]. None is
/// empty. The inputs after these have the shape of the scores, [batch..., M, N].
struct Attention {
  static constexpr std::size_t first_operand = 3;

  /// What a query gets if its softmax is not a number.
  enum Undefined : std::uint8_t { nan, zero_if_all_masked, zero };

  /// Of a product, as the `result`, and of the inputs from `first_operand` on.
  Expression scoring = {{Fn::result, DataType::float32}};
  Undefined undefined = nan;
  /// If set, the last input is int32 and varies only over the batch. It says, less this offset, how many of
  /// the keys count. The others and their values are not read.
  std::optional<Index> length_offset = {};
  /// If set, attention is causal, and the queries stand at so many last keys: the first query sees the first
  /// of them and all before it.
  std::optional<Index> fresh_keys = {};
  Index window = 0;  ///< If not 0, a query sees only so many keys, which end with the last that it may see.
  /// Set only by the selector. The keys are cut into so many shares, each with a result of its own for
  /// JoinShares: [batch..., M, shares, sums..., peak, total...]. Both parts are padded to whole vectors.
  Index shares = 1;

  bool may_skip_keys() const { return length_offset || fresh_keys || window > 0; }
};

/// [outer..., shares, width] -> [outer..., E]: the result of an Attention whose keys were shared out.
struct JoinShares {
  Attention::Undefined undefined;
};

/// What stands between a decoder's projections and its attention: [batch, tokens, heads, size] -> the same,
/// in float32. The size is a multiple of 4. Each of these steps is optional, and adds its inputs in this
/// order. It takes no epilogue.
struct Rotate {
  /// If set, each head is scaled to a mean square of one, and multiplied by gains [size].
  std::optional<float> epsilon = {};
  /// A multiple of 8. The first so many elements of a head turn in pairs, by cosines and sines
  /// [batch, tokens, turned / 2]. If those are twice as wide, each element of a pair has its own.
  Index turned = 0;
  bool is_interleaved = false;  ///< A pair is two neighbours, instead of one element from each half.
  /// If set, the output is a cache with room for more tokens, and keeps the others that it holds. These are
  /// written from the position that int32 [batch] gives, plus this offset.
  std::optional<Index> position_offset = {};

  std::size_t cosines_input() const { return epsilon ? 2 : 1; }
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
inline constexpr IndexFault no_fault;

/// [outer, choices, inner], int32 indices and weights [count, taps] -> [outer, count, inner]: the rows that
/// the indices pick, each times its weight, combined. The indices are in range, or negative for no row.
struct Blend {
  Fn combine = Fn::add;  ///< or max
  /// If not 0, the taps form a grid. Each of the last so many goes with each of the others, by the sum of
  /// their indices and the product of their weights.
  Index taps_across = 0;

  Index rows_read(Index taps) const { return (taps - taps_across) * std::max<Index>(taps_across, 1); }
};

/// Data [outer, choices, inner], int32 indices and updates [outer, count, inner] -> the data, with the
/// updates applied in order. The indices are in range, or negative for no update. It takes no epilogue.
struct Scatter {
  std::optional<Fn> combine;    ///< add, mul, min or max. Without one, an update replaces.
  bool has_no_repeats = false;  ///< No two updates meet.
};

/// No inputs -> int32 [count]: 0, 1, 2...
struct Iota {};

/// [outer..., length, columns] -> the same: each element combined with all before it.
struct Scan {
  Fn combine;  ///< add or mul
};

/// int32 flags [length], each 0 or 1 -> int32 [as many as are set]: their positions. It takes no epilogue.
struct Find {};

/// Keys [rows, length] -> int32 [rows, count]: the first positions in the order of the keys. Equal keys keep
/// their order, and NaN counts as the largest.
struct Sort {
  bool descending;
};

/// One pass of a Sort, which only the selector makes. It also takes int32 positions [rows, any number] that
/// are sorted in runs of `run`. It merges pairs of those runs, and gives the first `kept` of each.
struct Merge {
  bool descending;
  Index run;
  Index kept;
};

/// Non-maximum suppression. It goes through float32 boxes [rows, length, 4], as far as int32 [rows] says, and
/// keeps each that overlaps none of those kept before. A box is (low y, low x, high y, high x).
/// The result is int32 [rows, 1 + most]: how many it kept, their positions, and then -1. It takes no
/// epilogue.
struct Suppress {
  float threshold;  ///< Boxes overlap if their intersection over their union is greater.
};

/// The selector turns a Suppress into these two for each batch of boxes. From its inputs and its output so
/// far, Rivals gives uint32 [rows, batch, words]. A box's first words have a bit for each earlier box of the
/// batch that overlaps it. One of the others is set if a box that is already kept does.
struct Rivals {
  static constexpr Index batch = 256;
  static constexpr Index batch_words = batch / 32;

  float threshold;
  Index first;  ///< The position of the batch.
};

/// Takes those words and the limits, and adds the batch's survivors to the output in place.
struct Admit {
  Index first;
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

using Primitive = std::variant<Map, MatMul, Conv, Depthwise, Pool, Reduce, Normalize, Attention, JoinShares,
                               Rotate, PadMatrices, Gather, Blend, Scatter, Iota, Scan, Find, Sort, Merge,
                               Suppress, Rivals, Admit, WinogradInput, WinogradOutput>;

}  // namespace anygpu::detail

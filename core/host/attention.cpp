// Attention, block of queries by block, in the order that kernels/attention.cl describes.

#include <algorithm>
#include <cmath>
#include <optional>

#include "host/attention_tiles.hpp"
#include "host/prefetch.hpp"
#include "host/primitives.hpp"
#include "host/simd.hpp"
#include "os/per_thread.hpp"
#include "select/attention_launch.hpp"

namespace anygpu::detail::host {
namespace {

constexpr Index tile_keys = 32;
constexpr Index most_queries = 2 * block_lanes;

void write_mean(float* sums, Index count, float total, Attention::Undefined undefined) {
  const bool is_zeroed = undefined == Attention::zero && std::isnan(total);
  const float factor = total != 0 ? 1 / total : undefined == Attention::nan ? NAN : 0;
  for (float& sum : std::span(sums, count)) sum = is_zeroed ? 0 : sum * factor;
}

/// The scoring over [batch..., N, M].
EpilogueProgram transposed_scoring(const Instruction& attention, Arrays arrays) {
  Instruction scoring{Map{}, {}, scoring_of(attention), attention.inputs[0]};
  std::ranges::transform(scoring.epilogue.operands, scoring.epilogue.operands.begin(), &View::transposed);
  scoring.output.layout.shape.back() = attention.inputs[1].size(-1);
  scoring.output = scoring.output.transposed();
  return {scoring, arrays.subspan(Attention::first_operand)};
}

class AttentionWalk {
 public:
  AttentionWalk(const Instruction& attention, Arrays arrays, Attention how)
      : how_(std::move(how)),
        queries_(arrays[0], attention.inputs[0]),
        keys_(arrays[1], attention.inputs[1].transposed()),
        values_(arrays[2], attention.inputs[2]),
        scoring_(transposed_scoring(attention, arrays)),
        epilogue_(attention, arrays),
        width_(query_vectors_for(queries_.count, simd().lanes) * simd().lanes),
        blocks_(ceil_div(queries_.count, width_)) {
    const View& lengths = attention.inputs.back();
    if (how_.length_offset)
      lengths_.emplace(arrays[attention.inputs.size() - 1], lengths, lengths.rank() - 2);
  }

  Index items() const { return queries_.matrix.rows() * blocks_ * how_.shares; }

  void operator()(Index item) const {
    const Index share = item % how_.shares;
    const Index batch = item / how_.shares / blocks_;
    // The later queries see more keys, so they go first.
    const Index first_query = (blocks_ - 1 - item / how_.shares % blocks_) * width_;
    const Index count = std::min(width_, queries_.count - first_query);

    auto& memory = os::per_thread<std::unique_ptr<Scratch>>([] {});
    if (!memory) memory = std::make_unique<Scratch>();
    Scratch& scratch = *memory;
    const QueryColumns columns = start(scratch, batch, first_query, count);
    Index begin = std::max<Index>(scratch.ends[0] - columns.window, 0);
    Index end = std::max<Index>(scratch.ends[count - 1], begin);
    const Index size = ceil_div(end - begin, how_.shares);
    begin += share * size;
    end = std::min(begin + size, end);
    for (Index key = begin; key < end; key += tile_keys) {
      const Index keys = std::min(tile_keys, end - key);
      keys_.prefetch(batch, key + keys, std::min(tile_keys, end - key - keys));
      values_.prefetch(batch, key, keys);
      attention_tiles().multiply_keys(columns, keys_.load(batch, key, keys, scratch), keys, keys_.depth);
      const Block scores = scoring_.evaluate(Block::of(columns.weights, width_),
                                             {batch * keys_.count + key, first_query, keys, count});
      attention_tiles().add_values(columns, scores, key, values_.load(batch, key, keys, scratch), keys,
                                   values_.depth);
    }
    for (Index query = 0; query < count; ++query)
      finish(scratch, query, ((batch * queries_.count + first_query + query) * how_.shares) + share);
  }

 private:
  struct alignas(64) Scratch {
    std::array<float, largest_head * most_queries> queries, sums;
    std::array<float, (tile_keys + 1) * most_queries> weights;
    std::array<float, most_queries> peaks, totals;
    std::array<std::int32_t, most_queries> ends;
    std::array<float, std::max(tile_keys, most_queries) * largest_head> rows;
  };

  /// A batch of matrices with a row for each query or key.
  struct Heads {
    Heads(const Array& array, const View& view)
        : matrix(array, view, view.rank() - 2),
          count(view.size(-2)),
          depth(view.size(-1)),
          pitch(view.layout.stride(-2)) {}

    Block load(Index batch, Index first, Index rows, Scratch& scratch) const {
      return matrix.load_rows(matrix.offset_of(batch) + first * pitch, pitch, rows, depth,
                              Block::of(scratch.rows.data(), round_up(depth, block_lanes)));
    }

    /// In a cache, the rows of one head lie too far apart for the CPU to see them coming.
    void prefetch(Index batch, Index first, Index rows) const {
      const Index size = bits_of(matrix.form()) / 8;
      const std::byte* row = matrix.data() + (matrix.offset_of(batch) + first * pitch) * size;
      for (; rows > 0; --rows, row += pitch * size) {
        for (Index byte = 0; byte < depth * size; byte += 64) prefetch_line(row + byte);
      }
    }

    Matrix matrix;
    Index count, depth, pitch;
  };

  Index length_of(Index batch) const {
    if (!lengths_) return keys_.count;
    return std::clamp<Index>(lengths_->integer_at(batch) + how_.length_offset.value_or(0), 0, keys_.count);
  }

  QueryColumns start(Scratch& scratch, Index batch, Index first_query, Index count) const {
    const Block rows = queries_.load(batch, first_query, count, scratch);
    std::fill_n(scratch.queries.data(), queries_.depth * width_, 0);
    for (Index query = 0; query < count; ++query) {
      for (Index d = 0; d < queries_.depth; ++d)
        scratch.queries[d * width_ + query] = rows.row<float>(query)[d];
    }
    std::fill_n(scratch.sums.data(), values_.depth * width_, 0);
    // A finite peak gives keys that are masked out a weight of zero, even before any other has been met.
    scratch.peaks.fill(std::numeric_limits<float>::lowest());
    scratch.totals.fill(0);
    const Index length = length_of(batch);
    for (Index query = 0; query < width_; ++query) {
      const Index lag = std::max<Index>(how_.fresh_keys.value_or(0) - 1 - first_query - query, 0);
      scratch.ends[query] = static_cast<std::int32_t>(query < count ? length - lag : 0);
    }
    const auto window =
        static_cast<std::int32_t>(how_.window > 0 ? std::min(how_.window, keys_.count) : keys_.count);
    return {width_,
            scratch.queries.data(),
            scratch.weights.data(),
            scratch.sums.data(),
            scratch.peaks.data(),
            scratch.totals.data(),
            scratch.ends.data(),
            window};
  }

  void finish(Scratch& scratch, Index query, Index row) const {
    float* const result = scratch.rows.data();
    const Index columns = epilogue_.columns();
    std::fill(result + values_.depth, result + round_up(columns, block_lanes), 0);
    for (Index e = 0; e < values_.depth; ++e) result[e] = scratch.sums[e * width_ + query];
    if (how_.shares == 1) {
      write_mean(result, columns, scratch.totals[query], how_.undefined);
    } else {
      result[columns - statistics_width(simd().lanes)] = scratch.peaks[query];
      result[columns - statistics_width(simd().lanes) + 1] = scratch.totals[query];
    }
    epilogue_.finish(Block::of(result), {row, 0, 1, columns});
  }

  Attention how_;
  Heads queries_;
  Heads keys_;
  Heads values_;
  std::optional<Matrix> lengths_;
  EpilogueProgram scoring_;
  EpilogueProgram epilogue_;
  Index width_;
  Index blocks_;
};

}  // namespace

Job attention_job(const Instruction& instruction, Arrays arrays, const Attention& how) {
  const AttentionWalk walk(instruction, arrays, how);
  return {walk.items(), walk};
}

Job join_shares_job(const Instruction& instruction, Arrays arrays, JoinShares join) {
  const View& partial = instruction.inputs[0];
  const Matrix input(arrays[0], partial);
  const Index shares = partial.size(-2);
  const Index statistics = partial.size(-1) - statistics_width(simd().lanes);
  return area_job({instruction, arrays}, shares, [=](const Area& area, Block block) {
    for (Index row = 0; row < area.rows; ++row) {
      const auto share = [&](Index number) { return input.at<float>((area.row + row) * shares + number); };
      float peak = std::numeric_limits<float>::lowest();
      for (Index i = 0; i < shares; ++i) peak = std::max(peak, share(i)[statistics]);
      float* const sums = block.row<float>(row);
      std::fill_n(sums, round_up(area.columns, block_lanes), 0);
      float total = 0;
      for (Index i = 0; i < shares; ++i) {
        const float* const own = share(i);
        const float decay = std::exp(own[statistics] - peak);
        total += own[statistics + 1] * decay;
        for (Index column = 0; column < area.columns; ++column)
          sums[column] += own[area.column + column] * decay;
      }
      write_mean(sums, area.columns, total, join.undefined);
    }
  });
}

}  // namespace anygpu::detail::host

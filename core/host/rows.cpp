// Reductions, scans and normalisations, built from the block functions.
#include <algorithm>

#include "host/primitives.hpp"
#include "host/scalar.hpp"
#include "host/simd.hpp"

namespace anygpu::detail::host {
namespace {

/// A contiguous copy of one row, in a thread's own memory, with room for whole vectors.
template <class T>
class Row {
 public:
  Row(const Matrix& matrix, Index row, Index length)
      : length_(length), padded_(round_up(length + 1, block_lanes)) {
    thread_local std::vector<T> memory;
    memory.resize(std::max<std::size_t>(memory.size(), 2 * padded_));
    values_ = memory.data();
    spare_ = values_ + padded_;
    matrix.load_row(matrix.offset_of(row), length, reinterpret_cast<std::byte*>(values_));
  }

  const T* values() const { return values_; }

  void apply(Fn fn) { call(fn, values_, values_, values_, length_); }

  void apply(Fn fn, T operand) {
    std::array<T, block_lanes> repeated;
    repeated.fill(operand);
    const Block rows = Block::of(values_, block_lanes);
    function(fn)(std::array{rows, Block::of(repeated.data())}.data(), rows, padded_ / block_lanes,
                 block_lanes);
  }

  T fold(Fn fn) {
    std::copy_n(values_, length_, spare_);
    return fold_spare(fn);
  }

  /// The sum of `fn(x)`, or of `fn(x, x)` if it takes two arguments.
  T sum_of(Fn fn) {
    call(fn, values_, values_, spare_, length_);
    return fold_spare(Fn::add);
  }

 private:
  static BlockFn function(Fn fn) { return block_function(fn, data_type_of<T>(), data_type_of<T>()); }

  static void call(Fn fn, const T* a, const T* b, T* result, Index count) {
    function(fn)(std::array{Block::of(a), Block::of(b)}.data(), Block::of(result), 1, count);
  }

  /// Pairwise, so that rounding errors grow only with the logarithm of the length.
  T fold_spare(Fn fn) {
    std::fill(spare_ + length_, spare_ + padded_, identity<T>(fn));
    for (Index count = padded_; count > block_lanes;) {
      const Index half = count / (2 * block_lanes) * block_lanes;
      count -= half;
      call(fn, spare_, spare_ + count, spare_, half);
    }
    for (Index half = block_lanes / 2; half > 0; half /= 2) {
      for (Index i = 0; i < half; ++i) spare_[i] = combine(fn, spare_[i], spare_[half + i]);
    }
    return spare_[0];
  }

  Index length_;
  Index padded_;
  T* values_;
  T* spare_;
};

void normalize(Row<float>& row, Index length, const Normalize& how) {
  const auto count = static_cast<float>(length);
  switch (how.kind) {
    case Normalize::softmax:
      row.apply(Fn::sub, std::max(row.fold(Fn::max), how.least_peak()));
      row.apply(Fn::exp);
      return row.apply(Fn::mul, 1 / std::max(row.fold(Fn::add), 1.0F));  // Only a masked row sums to less.
    case Normalize::log_softmax:
      row.apply(Fn::sub, row.fold(Fn::max));
      return row.apply(Fn::sub, std::log(row.sum_of(Fn::exp)));
    case Normalize::standardize: row.apply(Fn::sub, row.fold(Fn::add) / count); [[fallthrough]];
    case Normalize::root_mean_square:
      return row.apply(Fn::mul, 1 / std::sqrt(row.sum_of(Fn::mul) / count + how.epsilon));
  }
}

template <class T>
Job reduce_rows(const Instruction& instruction, Arrays arrays, Fn combine) {
  const Matrix input(arrays[0], instruction.inputs[0]);
  const Index length = instruction.inputs[0].size(-1);
  return area_job({instruction, arrays}, length, [=](const Area& area, Block block) {
    for (Index row = 0; row < area.rows; ++row)
      *block.row<T>(row) = Row<T>(input, area.row + row, length).fold(combine);
  });
}

template <class T>
Job reduce_columns(const Instruction& instruction, Arrays arrays, Fn combine) {
  const View& view = instruction.inputs[0];
  const Matrix input(arrays[0], view.with(view.layout.axes(0, -1)));
  const Index length = view.size(-1);
  const Index stride = view.layout.stride(-1);
  const BlockFn function = block_function(combine, data_type_of<T>(), data_type_of<T>());
  return area_job({instruction, arrays}, length, [=](const Area& area, Block block) {
    std::array<T, max_block_columns> next{};
    for (Index row = 0; row < area.rows; ++row) {
      const Block total = Block::of(block.row<T>(row));
      std::fill_n(total.row<T>(0), round_up(area.columns, block_lanes), identity<T>(combine));
      const Index first = input.offset_of(area.row + row, area.column);
      for (Index i = 0; i < length; ++i) {
        input.load_row(first + i * stride, area.columns, Block::of(next.data()).data);
        function(std::array{total, Block::of(next.data())}.data(), total, 1, area.columns);
      }
    }
  });
}

/// One long sum in order would lose its last digits in float32.
template <class T>
using RunningTotal = std::conditional_t<std::is_floating_point_v<T>, double, T>;

template <class T, Fn fn>
Job scan_rows(const Instruction& instruction, Arrays arrays) {
  const EpilogueProgram epilogue = transposed_epilogue(instruction, arrays);
  const Matrix input(arrays[0], instruction.inputs[0].transposed());
  const Index length = epilogue.columns();
  const Index pitch = std::min(round_up(length, block_lanes), max_block_elements);
  const Index height = length <= max_block_columns ? max_block_elements / pitch : 1;
  return {ceil_div(epilogue.rows(), height), [=](Index item) {
            alignas(64) std::array<T, max_block_elements> memory;
            const Block block = Block::of(memory.data(), pitch);
            Area area{item * height, 0, std::min(height, epilogue.rows() - item * height)};
            for (auto total = identity<RunningTotal<T>>(fn); area.column < length; area.column += pitch) {
              area.columns = std::min(pitch, length - area.column);
              const Block values = input.load(area, block);
              for (Index row = 0; row < area.rows; ++row) {
                if (row > 0) total = identity<RunningTotal<T>>(fn);
                const T* const from = values.row<T>(row);
                T* const to = memory.data() + row * pitch;
                for (Index i = 0; i < area.columns; ++i)
                  to[i] = static_cast<T>(total = combine<RunningTotal<T>>(fn, total, from[i]));
              }
              epilogue.finish(block, area);
            }
          }};
}

template <class T, Fn fn>
Job scan_columns(const Instruction& instruction, Arrays arrays) {
  const EpilogueProgram epilogue(instruction, arrays);
  const Matrix input(arrays[0], instruction.inputs[0]);
  const Index length = instruction.output.size(-2);
  const Index pitch = std::min(round_up(epilogue.columns(), block_lanes), max_block_columns);
  const Index across = ceil_div(epilogue.columns(), pitch);
  return {epilogue.rows() / length * across, [=](Index item) {
            alignas(64) std::array<T, max_block_elements> loaded{};
            alignas(64) std::array<T, max_block_elements> results;
            std::array<RunningTotal<T>, max_block_columns> totals;
            totals.fill(identity<RunningTotal<T>>(fn));
            Area area{item / across * length, item % across * pitch};
            area.columns = std::min(pitch, epilogue.columns() - area.column);
            for (const Index end = area.row + length; area.row < end; area.row += area.rows) {
              area.rows = std::min(max_block_elements / pitch, end - area.row);
              const Block values = input.load(area, Block::of(loaded.data(), pitch));
              for (Index row = 0; row < area.rows; ++row) {
                const T* const from = values.row<T>(row);
                for (Index first = 0; first < area.columns; first += block_lanes) {
                  for (Index i = 0; i < block_lanes; ++i) {
                    auto& total = totals[first + i];
                    results[row * pitch + first + i] =
                        static_cast<T>(total = combine<RunningTotal<T>>(fn, total, from[first + i]));
                  }
                }
              }
              epilogue.finish(Block::of(results.data(), pitch), area);
            }
          }};
}

}  // namespace

Job reduce_job(const Instruction& instruction, Arrays arrays, Fn combine) {
  return visit_compute_type(instruction.inputs[0].type, [&]<class T>(T) {
    return (instruction.output.size(-1) == 1 ? reduce_rows<T> : reduce_columns<T>)(instruction, arrays,
                                                                                   combine);
  });
}

Job scan_job(const Instruction& instruction, Arrays arrays, Fn combine) {
  return visit_compute_type(instruction.inputs[0].type, [&]<class T>(T) {
    const bool along = instruction.output.size(-1) == 1;
    if (combine == Fn::add) return (along ? scan_rows<T, Fn::add> : scan_columns<T, Fn::add>)(instruction, arrays);
    return (along ? scan_rows<T, Fn::mul> : scan_columns<T, Fn::mul>)(instruction, arrays);
  });
}

Job normalize_job(const Instruction& instruction, Arrays arrays, const Normalize& how) {
  const EpilogueProgram epilogue(instruction, arrays);
  const Matrix input(arrays[0], instruction.inputs[0]);
  // An area's rows are twice as far apart as floats need, which leaves room after each.
  if (how.kind == Normalize::softmax && epilogue.columns() <= max_block_columns) {
    return area_job(epilogue, 1, [=](const Area& area, Block block) {
      for (Index row = 0; row < area.rows; ++row) {
        input.load_row(input.offset_of(area.row + row), area.columns, block.row<std::byte>(row));
        simd().softmax(block.row<float>(row), area.columns, how.least_peak());
      }
    });
  }
  return {epilogue.rows(), [=](Index index) {
            Row<float> row(input, index, epilogue.columns());
            normalize(row, epilogue.columns(), how);
            for (Index column = 0; column < epilogue.columns(); column += max_block_elements) {
              epilogue.finish(Block::of(row.values() + column),
                              {index, column, 1, std::min(max_block_elements, epilogue.columns() - column)});
            }
          }};
}

}  // namespace anygpu::detail::host

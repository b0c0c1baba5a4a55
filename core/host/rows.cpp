// Reductions, scans and normalisations, built from the block functions.
#include <algorithm>

#include "host/primitives.hpp"
#include "host/scalar.hpp"
#include "host/simd.hpp"
#include "os/per_thread.hpp"

namespace anygpu::detail::host {
namespace {

/// The thread's own memory, with room for whole vectors.
template <class T>
T* spare_row(Index length) {
  auto& memory = os::per_thread<std::vector<T>>([] {});
  memory.resize(std::max<std::size_t>(memory.size(), length + block_lanes));
  return memory.data();
}

/// A contiguous row: the matrix's own, or a copy in `spare`.
template <class T>
const T* row_of(const Matrix& matrix, Index row, Index length, T* spare) {
  return matrix.load_rows(matrix.offset_of(row), 0, 1, length, Block::of(spare)).template row<T>(0);
}

/// Pairwise, so that rounding errors grow only with the logarithm of the length.
template <class T>
T fold(Fn fn, BlockFn function, const T* row, Index length, T* spare) {
  if constexpr (std::is_same_v<T, float>) return simd().fold(fn, row, length);
  Index count = round_up(std::max<Index>(length, 1), block_lanes);
  if (row != spare) std::copy_n(row, length, spare);
  std::fill(spare + length, spare + count, identity<T>(fn));
  while (count > block_lanes) {
    const Index half = count / (2 * block_lanes) * block_lanes;
    count -= half;
    function(std::array{Block::of(spare), Block::of(spare + count)}.data(), Block::of(spare), 1, half);
  }
  T total = spare[0];
  for (Index i = 1; i < block_lanes; ++i) total = combine(fn, total, spare[i]);
  return total;
}

template <class T>
Job reduce_rows(const Instruction& instruction, Arrays arrays, Fn combine) {
  const Matrix input(arrays[0], instruction.inputs[0]);
  const Index length = instruction.inputs[0].size(-1);
  const BlockFn function = block_function(combine, data_type_of<T>(), data_type_of<T>());
  return area_job({instruction, arrays}, length / block_lanes, [=](const Area& area, Block block) {
    T* const spare = spare_row<T>(length);
    for (Index row = 0; row < area.rows; ++row)
      *block.row<T>(row) =
          fold(combine, function, row_of(input, area.row + row, length, spare), length, spare);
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
        const Block terms = input.load_rows(first + i * stride, 0, 1, area.columns, Block::of(next.data()));
        function(std::array{total, terms}.data(), total, 1, area.columns);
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
    if (combine == Fn::add)
      return (along ? scan_rows<T, Fn::add> : scan_columns<T, Fn::add>)(instruction, arrays);
    return (along ? scan_rows<T, Fn::mul> : scan_columns<T, Fn::mul>)(instruction, arrays);
  });
}

Job normalize_job(const Instruction& instruction, Arrays arrays, const Normalize& how) {
  const EpilogueProgram epilogue(instruction, arrays);
  const Matrix input(arrays[0], instruction.inputs[0]);
  const Index length = epilogue.columns();
  if (length <= max_block_columns) {
    return area_job(epilogue, 1, [=](const Area& area, Block block) {
      alignas(64) std::array<float, max_block_elements> loaded;
      const Block rows = input.load(area, Block::of(loaded.data(), round_up(length, block_lanes)));
      for (Index row = 0; row < area.rows; ++row)
        simd().normalize(how, rows.row<float>(row), length, block.row<float>(row));
    });
  }
  return {epilogue.rows(), [=](Index row) {
            float* const results = spare_row<float>(length);
            simd().normalize(how, row_of(input, row, length, results), length, results);
            for (Index column = 0; column < length; column += max_block_elements)
              epilogue.finish(Block::of(results + column),
                              {row, column, 1, std::min(max_block_elements, length - column)});
          }};
}

}  // namespace anygpu::detail::host

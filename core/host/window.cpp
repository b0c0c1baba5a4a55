// Depthwise convolution and pooling, with vectors along the channels.
#include <algorithm>

#include "host/primitives.hpp"
#include "host/scalar.hpp"
#include "host/simd.hpp"
#include "host/taps.hpp"

namespace anygpu::detail::host {
namespace {

template <class T>
void multiply(const DepthwiseRun<T>& run, [[maybe_unused]] bool int16_inputs) {
  if constexpr (std::is_same_v<T, float>) return simd().multiply_taps(run);
  if constexpr (std::is_same_v<T, std::int32_t>) {
    if (int16_inputs) return simd().multiply_int16_taps(run);
  }
  for (Index n = 0; n < run.count; ++n) {
    T* const sums = run.sums + n * run.pitch;
    std::fill_n(sums, run.columns, T{0});
    for (Index tap = 0; tap < run.taps; ++tap) {
      for (Index i = 0; i < run.columns; ++i)
        sums[i] = add(sums[i], mul(run.pixels[tap][n * run.step + i], run.weights[tap][i]));
    }
  }
}

}  // namespace

Job depthwise_job(const Instruction& instruction, Arrays arrays, const Window& window) {
  const Taps taps(window, instruction.inputs[0].layout, instruction.output.layout);
  const Matrix image(arrays[0], instruction.inputs[0], 0);
  const Matrix weights(arrays[1], instruction.inputs[1]);
  const bool int16_inputs = has_int16_inputs(instruction);
  return visit_storage_type(instruction.inputs[0].type, [&]<class T>(T) {
    return area_job({instruction, arrays}, taps.count(), [=](const Area& area, Block block) {
      thread_local std::vector<const T*> pointers;
      pointers.resize(2 * taps.count());
      const T** const pixels = pointers.data();
      const T** const tap_weights = pixels + taps.count();
      const T* const first_pixel = image.at<T>(0, area.column);
      const Block filter = weights.block(0, area.column);
      for (Index row = 0, alike = 0; row < area.rows; row += alike) {
        alike = std::min(taps.alike_from(area.row + row), area.rows - row);
        Index count = 0;
        taps.for_each_inside(area.row + row, [&](Index tap, Index offset) {
          pixels[count] = first_pixel + offset;
          tap_weights[count++] = filter.row<T>(tap);
        });
        multiply(DepthwiseRun<T>{pixels, tap_weights, count, area.columns, alike, taps.step(),
                                 block.row<T>(row), block.pitch / Index{sizeof(T)}},
                 int16_inputs);
      }
    });
  });
}

Job pool_job(const Instruction& instruction, Arrays arrays, const Pool& pool) {
  const Taps taps(pool.window, instruction.inputs[0].layout, instruction.output.layout);
  const Matrix image(arrays[0], instruction.inputs[0], 0);
  const DataType type = storage_type(instruction.inputs[0].type);
  const BlockFn function = block_function(pool.combine, type, type);
  return visit_storage_type(type, [&]<class T>(T) {
    return area_job({instruction, arrays}, taps.count(), [=](const Area& area, Block block) {
      const T* const first_pixel = image.at<T>(0, area.column);
      for (Index row = 0; row < area.rows; ++row) {
        const Block total = Block::of(block.row<T>(row));
        std::fill_n(total.row<T>(0), round_up(area.columns, block_lanes), identity<T>(pool.combine));
        taps.for_each_inside(area.row + row, [&](Index, Index offset) {
          function(std::array{total, Block::of(first_pixel + offset)}.data(), total, 1, area.columns);
        });
      }
    });
  });
}

}  // namespace anygpu::detail::host

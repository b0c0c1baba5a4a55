// Depthwise convolution and pooling, with vectors along the channels.
#include <algorithm>

#include "host/primitives.hpp"
#include "host/products.hpp"
#include "host/scalar.hpp"
#include "host/taps.hpp"
#include "os/per_thread.hpp"

namespace anygpu::detail::host {
namespace {

template <class T>
void multiply_plainly(const DepthwiseRun<T>& run) {
  for (Index n = 0; n < run.count; ++n) {
    T* const sums = run.sums + n * run.pitch;
    std::fill_n(sums, run.columns, T{0});
    for (Index tap = 0; tap < run.taps; ++tap) {
      for (Index i = 0; i < run.columns; ++i)
        sums[i] = add(sums[i], mul(run.pixels[tap][n * run.step + i], run.weights[tap][i]));
    }
  }
}

template <class T, class Pixel, class Weight>
Job depthwise_job_of(const Instruction& instruction, Arrays arrays, const Window& window,
                     void (*multiply)(const DepthwiseRun<T, Pixel, Weight>&)) {
  const Taps taps(window, instruction.inputs[0].layout, instruction.output.layout);
  const Matrix image(arrays[0], instruction.inputs[0], 0);
  const Matrix weights(arrays[1], instruction.inputs[1]);
  const auto zero_point = static_cast<T>(instruction.inputs[0].zero_point);
  return area_job({instruction, arrays}, taps.count(), [=](const Area& area, Block block) {
    auto& pixel_list = os::per_thread<std::vector<const Pixel*>>([] {});
    auto& weight_list = os::per_thread<std::vector<const Weight*>>([] {});
    pixel_list.resize(taps.count());
    weight_list.resize(taps.count());
    const Pixel** const pixels = pixel_list.data();
    const Weight** const tap_weights = weight_list.data();
    const Pixel* const first_pixel = image.at<Pixel>(0, area.column);
    const Block filter = weights.block(0, area.column);
    for (Index row = 0, alike = 0; row < area.rows; row += alike) {
      alike = std::min(taps.alike_from(area.row + row), area.rows - row);
      Index count = 0;
      taps.for_each_inside(area.row + row, [&](Index tap, Index offset) {
        pixels[count] = first_pixel + offset;
        tap_weights[count++] = filter.row<Weight>(tap);
      });
      multiply({pixels, tap_weights, count, area.columns, alike, taps.step(), block.row<T>(row),
                block.pitch / Index{sizeof(T)}, zero_point});
    }
  });
}

}  // namespace

Job depthwise_job(const Instruction& instruction, Arrays arrays, const Window& window) {
  const auto job = [&](auto multiply) { return depthwise_job_of(instruction, arrays, window, multiply); };
  if (arrays[0].form == DataType::float32) return job(products().float_taps);
  if (arrays[0].form == DataType::int8) return job(products().int8_taps);
  if (arrays[0].form == DataType::uint8) return job(products().uint8_taps);
  if (has_int16_inputs(instruction)) return job(products().int16_taps);
  return visit_compute_type(instruction.inputs[0].type, [&]<class T>(T) { return job(multiply_plainly<T>); });
}

Job pool_job(const Instruction& instruction, Arrays arrays, const Pool& pool) {
  const Taps taps(pool.window, instruction.inputs[0].layout, instruction.output.layout);
  const Matrix image(arrays[0], instruction.inputs[0], 0);
  const DataType type = compute_type(instruction.inputs[0].type);
  const BlockFn function = block_function(pool.combine, type, type);
  return visit_compute_type(type, [&]<class T>(T) {
    return area_job({instruction, arrays}, taps.count(), [=](const Area& area, Block block) {
      const Index first_pixel = image.offset_of(0, area.column);
      const Index pitch = round_up(area.columns, block_lanes);
      alignas(64) std::array<T, max_block_elements> widened;
      for (Index row = 0; row < area.rows; ++row)
        std::fill_n(block.row<T>(row), pitch, identity<T>(pool.combine));
      for (Index row = 0, alike = 0; row < area.rows; row += alike) {
        alike = std::min(taps.alike_from(area.row + row), area.rows - row);
        const Block totals{block.row<std::byte>(row), block.pitch};
        taps.for_each_inside(area.row + row, [&](Index, Index offset) {
          const Block pixels = image.load_rows(first_pixel + offset, taps.step(), alike, area.columns,
                                               Block::of(widened.data(), pitch));
          function(std::array{totals, pixels}.data(), totals, alike, area.columns);
        });
      }
    });
  });
}

}  // namespace anygpu::detail::host

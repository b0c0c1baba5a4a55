// The two transforms of a Winograd convolution, one tile to an item.
#include "host/primitives.hpp"
#include "host/simd.hpp"
#include "host/taps.hpp"

namespace anygpu::detail::host {

Job winograd_input_job(const Instruction& instruction, Arrays arrays, const Window& window) {
  const Taps taps(window, instruction.inputs[0].layout, instruction.output.layout);
  const Matrix image(arrays[0], instruction.inputs[0], 0);
  const Matrix squares(arrays.back(), instruction.output, 4);
  const Index channels = instruction.output.size(-1);
  const std::vector<float> zeros(round_up(channels, block_lanes));
  return {squares.rows(), [=](Index tile) {
            std::array<const float*, 36> pixels{};
            pixels.fill(zeros.data());
            taps.for_each_inside(tile,
                                 [&](Index tap, Index offset) { pixels[tap] = image.at<float>(0) + offset; });
            simd().winograd_input(window.stride[2], pixels.data(), channels, squares.at<float>(tile));
          }};
}

Job winograd_output_job(const Instruction& instruction, Arrays arrays, Index size) {
  const EpilogueProgram epilogue(instruction, arrays);
  const Matrix transformed(arrays[0], instruction.inputs[0], 4);
  const Index down = instruction.inputs[0].size(2);
  const Index across = instruction.inputs[0].size(3);
  const Index height = instruction.output.size(3);
  const Index width = instruction.output.size(4);
  return {transformed.rows(), [=](Index tile) {
            const Index left = tile % across * size;
            const Index top = tile / across % down * size;
            const Index first = (tile / across / down * height + top) * width + left;
            alignas(64) std::array<float, 16 * max_block_columns> pixels;
            for (Index column = 0; column < epilogue.columns(); column += max_block_columns) {
              const Index columns = std::min(max_block_columns, epilogue.columns() - column);
              const Index pitch = round_up(columns, block_lanes);
              simd().winograd_output(size, transformed.at<float>(tile, column), epilogue.columns(), pitch,
                                     pixels.data());
              for (Index line = 0; line < std::min(size, height - top); ++line) {
                epilogue.finish(Block::of(&pixels[line * size * pitch], pitch),
                                {first + line * width, column, std::min(size, width - left), columns});
              }
            }
          }};
}

}  // namespace anygpu::detail::host

#include "select/winograd.hpp"

#include <algorithm>

namespace anygpu::detail {
namespace {

/// Of the transformed inputs and outputs together. A larger image goes through in strips.
constexpr Index most_scratch_bytes = Index{4} << 20;

/// With fewer input or output channels, the transforms cost more than they save.
constexpr Index least_channels = 32;
/// The costs are rough and a larger tile is less accurate, so it must come below this share of the cost.
constexpr double worthwhile_share = 0.9;
/// The GEMM has a row for each tile, and computes about this many rows at a time.
constexpr Index gemm_row_multiple = 4;

bool is_eligible(const Instruction& instruction, const Function& function) {
  const auto* conv = std::get_if<Conv>(&instruction.primitive);
  if (!conv || conv->window.size != Window::Triple{1, 3, 3} || conv->window.stride != Window{}.stride ||
      conv->window.dilation != Window{}.dilation || conv->window.pad[0] != 0) {
    return false;
  }
  const View& image = instruction.inputs[0];
  const View& weights = instruction.inputs[1];
  // The transformed weights are float32, which would undo what narrow ones save.
  return function.form_of(weights) == DataType::float32 && function.is_constant(weights) &&
         !function.blocks_of(weights) && image.size(0) == 1 && image.size(2) == 1 &&
         instruction.output.size(2) == 1 && image.count() > 0 &&
         std::min(weights.size(-1), weights.size(-2)) >= least_channels;
}

/// The cheapest tile, or 1 for the direct convolution. Costs are in multiply-adds for each pair of channels.
/// The batch plays no part, so that all batch sizes share one packing of the weights.
Index best_tile(const Instruction& conv, const Tuning& tuning) {
  const View& weights = conv.inputs[1];
  const double for_transforms = tuning.transform_cost * (1.0 / static_cast<double>(weights.size(-1)) +
                                                         1.0 / static_cast<double>(weights.size(-2)));
  const double for_launches =
      2 * tuning.launch_cost / static_cast<double>(weights.size(-1) * weights.size(-2));
  const auto cost = [&](Index tile) {
    const Index tiles = ceil_div(conv.output.size(3), tile) * ceil_div(conv.output.size(4), tile);
    const auto places = static_cast<double>((tile + 2) * (tile + 2));
    return places * (static_cast<double>(round_up(tiles, gemm_row_multiple)) *
                         (tile == 1 ? 1 : 1 + for_transforms) +
                     tuning.weight_cost) +
           (tile == 1 ? 0 : for_launches);
  };
  // The transforms would take longer than the multiplications that they save, and lose digits too.
  if (tuning.f16_math || (tuning.f16_storage && tuning.matrix_cores)) return 1;
  Index best = 1;
  // The larger tile magnifies rounding errors too much for float16.
  for (Index tile = 2; tile <= std::min<Index>(tuning.winograd_tile, tuning.f16_storage ? 2 : 4); tile *= 2) {
    if (cost(tile) < worthwhile_share * cost(best)) best = tile;
  }
  return best;
}

/// [place in the tile, C, O], made at upload.
View transformed(const View& weights, Index tile, Function& function) {
  const View result = function.allocate(
      DataType::float32, Layout::row_major({(tile + 2) * (tile + 2), weights.size(-2), weights.size(-1)}));
  function.storages[result.storage].constant = function.storages[weights.storage].constant;
  function.storages[result.storage].filters = WinogradFilters{weights.layout.axes(2, 6), tile};
  return result;
}

/// The instruction for these images and lines of the output alone.
Instruction strip_of(Instruction conv, Index image, Index images, Index line, Index lines) {
  const auto cut = [&](View& view) {
    view.layout = view.layout.sliced(1, image, images).sliced(3, line, lines);
  };
  cut(conv.output);
  std::ranges::for_each(conv.epilogue.operands, cut);
  conv.inputs[0].layout = conv.inputs[0].layout.sliced(1, image, images);
  std::get<Conv>(conv.primitive).window.pad[1] -= line;
  return conv;
}

void add_steps(Instruction conv, const View& filters, Index tile, Function& function,
               std::vector<Instruction>& steps) {
  const View& output = conv.output;
  const Shape grid{output.size(1), 1, ceil_div(output.size(3), tile), ceil_div(output.size(4), tile),
                   filters.size(0)};
  const auto scratch = [&](Index channels) {
    return function.allocate(DataType::float32, Layout::row_major(joined(grid, {channels})));
  };
  const auto by_place = [&](const View& view) {
    return view.with(
        Layout::row_major({view.layout.axes(0, 4).count(), view.size(4), view.size(5)}).moved(1, 0));
  };
  const View inputs = scratch(filters.size(1));
  const View outputs = scratch(filters.size(2));
  const Window window{
      {1, tile + 2, tile + 2}, {1, tile, tile}, {1, 1, 1}, std::get<Conv>(conv.primitive).window.pad};
  const Epilogue as_it_is = Epilogue::of_result(DataType::float32);
  steps.push_back(
      {WinogradInput{window}, {conv.inputs[0].with(conv.inputs[0].layout.axes(1, 6))}, as_it_is, inputs});
  steps.push_back({MatMul{}, {by_place(inputs), filters}, as_it_is, by_place(outputs)});
  conv.primitive = WinogradOutput{tile};
  conv.inputs = {outputs};
  steps.push_back(std::move(conv));
}

}  // namespace

std::vector<Instruction> by_winograd(const Instruction& conv, Function& function, const Target& target) {
  const Index tile = is_eligible(conv, function) ? best_tile(conv, target.tuning) : 1;
  if (tile == 1) return {};
  const View filters = transformed(conv.inputs[1], tile, function);
  const auto [batch, height] = std::pair(conv.output.size(1), conv.output.size(3));
  const Index bytes_per_row = ceil_div(conv.output.size(4), tile) * filters.size(0) *
                              (filters.size(1) + filters.size(2)) * Index{sizeof(float)};
  const Index most_rows =
      std::max<Index>(most_scratch_bytes * target.tuning.scratch_factor / bytes_per_row, 1);
  const Index rows = ceil_div(height, tile);
  const Index images = std::max<Index>(most_rows / rows, 1);
  const Index lines = ceil_div(rows, ceil_div(rows, most_rows)) * tile;

  std::vector<Instruction> steps;
  for (Index image = 0; image < batch; image += images) {
    for (Index line = 0; line < height; line += lines) {
      add_steps(strip_of(conv, image, std::min(images, batch - image), line, std::min(lines, height - line)),
                filters, tile, function, steps);
    }
  }
  return steps;
}

}  // namespace anygpu::detail

#include "host/primitives.hpp"

#include <algorithm>
#include <numeric>

namespace anygpu::detail::host {
namespace {

struct JobChoice {
  const Instruction& instruction;
  Arrays arrays;

  Job operator()(Map) const {
    return area_job({instruction, arrays}, 1, [](const Area&, Block) {});
  }
  Job operator()(MatMul) const { return gemm_job(instruction, arrays, nullptr); }
  Job operator()(const Conv& conv) const { return gemm_job(instruction, arrays, &conv.window); }
  Job operator()(const Depthwise& depthwise) const {
    return depthwise_job(instruction, arrays, depthwise.window);
  }
  Job operator()(const Pool& pool) const { return pool_job(instruction, arrays, pool); }
  Job operator()(Reduce reduce) const { return reduce_job(instruction, arrays, reduce.combine); }
  Job operator()(const Normalize& how) const { return normalize_job(instruction, arrays, how); }
  Job operator()(const Gather&) const { return gather_job(instruction, arrays); }
  Job operator()(const Scatter& scatter) const { return scatter_job(instruction, arrays, scatter); }
  Job operator()(Scan scan) const { return scan_job(instruction, arrays, scan.combine); }
  Job operator()(Merge merge) const { return merge_job(instruction, arrays, merge); }
  Job operator()(const WinogradInput& input) const {
    return winograd_input_job(instruction, arrays, input.window);
  }
  Job operator()(WinogradOutput output) const {
    return winograd_output_job(instruction, arrays, output.tile);
  }
  Job operator()(Iota) const {
    return area_job({instruction, arrays}, 1, [](const Area& area, Block block) {
      std::iota(block.row<std::int32_t>(0), block.row<std::int32_t>(0) + area.columns, area.column);
    });
  }
};

}  // namespace

Job area_job(EpilogueProgram epilogue, Index cost, std::function<void(const Area&, Block)> fill) {
  const Index width = std::min(epilogue.columns(), max_block_columns);
  const Index pitch = round_up(width, block_lanes);
  const Index height = std::max<Index>(max_block_elements / pitch / std::max<Index>(cost / 64, 1), 1);
  const Index across = ceil_div(epilogue.columns(), width);
  const Index items = across * ceil_div(epilogue.rows(), height);
  return {items, [=, epilogue = std::move(epilogue), fill = std::move(fill)](Index item) {
            const Index row = item / across * height;
            const Index column = item % across * width;
            const Area area{row, column, std::min(height, epilogue.rows() - row),
                            std::min(width, epilogue.columns() - column)};
            alignas(64) std::array<std::byte, max_block_elements * 8> bytes;
            const Block block{bytes.data(), pitch * 8};
            fill(area, block);
            epilogue.finish(block, area);
          }};
}

Job job_for(const Instruction& instruction, Arrays arrays) {
  return std::visit(JobChoice{instruction, arrays}, instruction.primitive);
}

}  // namespace anygpu::detail::host

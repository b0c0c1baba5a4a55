#include "host/primitives.hpp"

#include <algorithm>
#include <atomic>

namespace anygpu::detail::host {
namespace {

Job gather_job(const Instruction& instruction, Arrays arrays) {
  const View& table = instruction.inputs[0];
  const View& indices = instruction.inputs[1];
  const auto fill = [table, indices, rows = Matrix(arrays[0], table, 1), picks = arrays[1],
                     fault = reinterpret_cast<std::int32_t*>(arrays[2])](const Area& area, Block block) {
    const Index choices = table.size(1);
    for (Index row = area.row; row < area.row + area.rows; ++row) {
      const Index at = indices.layout.offset_of(row % indices.size(0));
      Index index = indices.type == DataType::int64 ? load_element<Index>(picks, at)
                                                    : load_element<std::int32_t>(picks, at);
      if (index < -choices || index >= choices) {
        std::atomic_ref<std::int32_t>{* fault} = std::in_range<std::int32_t>(index)
                                                     ? static_cast<std::int32_t>(index)
                                                     : std::numeric_limits<std::int32_t>::max();
        index = 0;
      }
      const Index offset = (index < 0 ? index + choices : index) * table.layout.stride(1) * rows.element_size;
      copy_row(rows.at(row / indices.size(0), area.column) + offset, rows.step,
               block.row<std::byte>(row - area.row), 1, area.columns, rows.element_size);
    }
  };
  return area_job({instruction, arrays}, 1, fill);
}

struct JobChoice {
  const Instruction& instruction;
  Arrays arrays;

  Job operator()(Map) const {
    return area_job({instruction, arrays}, 1, [](const Area&, Block) {});
  }
  Job operator()(MatMul) const { return product_job(instruction, arrays, nullptr); }
  Job operator()(const Conv& conv) const { return product_job(instruction, arrays, &conv.window); }
  Job operator()(const Depthwise& depthwise) const {
    return depthwise_job(instruction, arrays, depthwise.window);
  }
  Job operator()(const Pool& pool) const { return pool_job(instruction, arrays, pool); }
  Job operator()(Reduce reduce) const { return reduce_job(instruction, arrays, reduce.combine); }
  Job operator()(const Normalize& how) const { return normalize_job(instruction, arrays, how); }
  Job operator()(Gather) const { return gather_job(instruction, arrays); }
};

}  // namespace

Job area_job(TailProgram tail, Index cost, std::function<void(const Area&, Block)> fill) {
  const Index width = std::min(tail.columns(), max_block_columns);
  const Index pitch = round_up(width, block_lanes);
  const Index height = std::max<Index>(max_block_elements / pitch / std::max<Index>(cost / 64, 1), 1);
  const Index across = ceil_div(tail.columns(), width);
  const Index items = across * ceil_div(tail.rows(), height);
  return {items, [=, tail = std::move(tail), fill = std::move(fill)](Index item) {
            const Index row = item / across * height;
            const Index column = item % across * width;
            const Area area{row, column, std::min(height, tail.rows() - row),
                            std::min(width, tail.columns() - column)};
            alignas(64) std::array<std::byte, max_block_elements * 8> bytes;
            const Block block{bytes.data(), pitch * 8};
            fill(area, block);
            tail.finish(block, area);
          }};
}

Job job_for(const Instruction& instruction, Arrays arrays) {
  return std::visit(JobChoice{instruction, arrays}, instruction.primitive);
}

}  // namespace anygpu::detail::host

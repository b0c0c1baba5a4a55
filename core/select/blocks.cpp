#include "select/blocks.hpp"

#include "select/legalize.hpp"

namespace anygpu::detail {

std::optional<Block> block_for(const Instruction& product, Index batches, const Target& target) {
  const Tuning& tuning = target.tuning;
  const View& left = product.inputs[0];
  const Index rows = product.output.layout.axes(0, -1).count() / batches;
  const Index columns = product.output.size(-1);
  if (storage_type(left.type) != DataType::float32 || rows < 32 || columns < 32 || left.size(-1) % 4 != 0 ||
      left.count() == 0 || !has_vector_rows(left.layout, target.capabilities)) {
    return std::nullopt;
  }
  if (tuning.matrix_cores && tuning.half_storage) return Block{128, 64, 64, true};
  const int size = tuning.block_group_size;
  if (size == 0) return std::nullopt;

  // The large block loads half as much for each product, but there must be enough of them to fill the device.
  const Block large{size, size / 2, 128};
  const Index items = batches * ceil_div(rows, large.rows) * ceil_div(columns, large.columns) * size;
  return columns > 64 && items >= 2 * tuning.busy_items ? large : Block{size, size / 4, 64};
}

}  // namespace anygpu::detail

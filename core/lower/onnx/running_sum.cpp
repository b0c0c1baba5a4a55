#include "lower/onnx/running_sum.hpp"

#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {

Value running_sum(const Value& x, Index axis) {
  constexpr Index block = 256;
  const Value series = around_axis(x, axis);
  const auto [outer, length, inner] = std::tuple(series.size(0), series.size(1), series.size(2));
  if (length <= 2 * block) {
    // Lanes run along the last axis, so a lone series goes beside the others.
    const Shape order = inner == 1 ? Shape{2, 1, 0} : Shape{0, 1, 2};
    const Layout layout = Layout::row_major(series.shape());
    return reshape(
        x.builder->emit(Scan{Fn::add}, {permute(series, order)}, x.type, layout.permuted(order)).with(layout),
        x.shape());
  }
  // Blocks are summed side by side, and each then gets the total of those before it.
  const Index blocks = ceil_div(length, block);
  const Value padded = pad_axis(series, 1, 0, blocks * block - length, "constant", like(x, 0));
  const Value within = running_sum(reshape(padded, {outer, blocks, block, inner}), 2);
  const Value before =
      running_sum(pad_axis(slice(within, 2, block - 1, 1), 1, 1, -1, "constant", like(x, 0)), 1);
  return reshape(slice(reshape(within + before, padded.shape()), 1, 0, length), x.shape());
}

}  // namespace anygpu::detail

#include "select/pad_launch.hpp"

#include "base/fail.hpp"
#include "select/launch_builder.hpp"
#include "select/loop_budget.hpp"

namespace anygpu::detail {

Step pad_launch(const Instruction& pad, const Function& function, const Target& target) {
  if (target.tuning.lanes != 4)
    fail<UnsupportedError>("padding needs vectors of 4 lanes, and the device has {}", target.tuning.lanes);
  const View& input = pad.inputs[0];
  const Index vectors = ceil_div(pad.output.size(-1), 4);
  LaunchBuilder launch("pad", pad, function, target);
  launch.scalar_input("x", input, input.rank() - 2);
  launch.param("x_row_stride", input.layout.stride(-2));
  launch.param("x_column_stride", input.layout.stride(-1));
  launch.param("in_rows", input.size(-2));
  launch.param("in_columns", input.size(-1));
  launch.param("rows_before", std::get<PadMatrices>(pad.primitive).rows_before);
  launch.param("columns_before", std::get<PadMatrices>(pad.primitive).columns_before);
  launch.divisor("out_rows", pad.output.size(-2));
  launch.divisor("vectors", vectors);
  return launch.finish(pad.output.layout.axes(0, -1).count() * vectors,
                       loop_budget::of_area(1, 4, 1, launch.epilogue_iterations()));
}

}  // namespace anygpu::detail

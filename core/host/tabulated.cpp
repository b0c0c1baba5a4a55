// A long expression of one or two bytes is quicker to look up than to compute.
#include <algorithm>
#include <memory>
#include <numeric>

#include "host/primitives.hpp"

namespace anygpu::detail::host {
namespace {

constexpr Index byte_codes = 256;
using Table = std::vector<std::uint8_t>;

/// The outcome for every code. Those of a second operand pick the row.
Table table_of(Instruction map, Arrays arrays) {
  std::array<std::uint8_t, byte_codes + block_lanes> codes{};
  std::iota(codes.begin(), codes.begin() + byte_codes, 0);
  const Shape shape{map.epilogue.operands.size() == 2 ? byte_codes : 1, byte_codes};
  Table table(element_count(shape));
  std::vector<Array> own;
  for (View& operand : map.epilogue.operands) {
    operand.layout = {shape, own.empty() ? Shape{0, 1} : Shape{1, 0}};
    own.push_back({reinterpret_cast<std::byte*>(codes.data()), arrays[own.size()].form});
  }
  map.output.layout = Layout::row_major(shape);
  own.push_back({reinterpret_cast<std::byte*>(table.data()), arrays.back().form});
  const Job job = area_job({map, own}, 1, [](const Area&, Block) {});
  for (Index item = 0; item < job.items; ++item) job.run(item);
  return table;
}

}  // namespace

std::optional<Job> tabulated_job(const Instruction& map, Arrays arrays) {
  constexpr std::size_t least_terms = 8;
  constexpr Index item_elements = 8192;
  const std::vector<View>& operands = map.epilogue.operands;
  const auto is_one_run = [](const View& view) {
    return view.layout.axes(0, -1).count() == 1 && view.layout.has_unit_columns();
  };
  const Index count = map.output.count();
  if (operands.empty() || operands.size() > 2 || map.epilogue.expression.size() < least_terms ||
      count < 2 * byte_codes * (operands.size() == 2 ? byte_codes : 8) || !is_one_run(map.output) ||
      !std::ranges::all_of(operands, is_one_run) || !std::ranges::all_of(arrays, is_byte, &Array::form))
    return std::nullopt;
  const auto start = [](const Array& array, const View& view) {
    return reinterpret_cast<std::uint8_t*>(array.data) + view.layout.offset;
  };
  return Job{
      ceil_div(count, item_elements), [count, table = std::make_shared<const Table>(table_of(map, arrays)),
                                       columns = start(arrays[0], operands[0]),
                                       rows = operands.size() == 2 ? start(arrays[1], operands[1]) : nullptr,
                                       output = start(arrays.back(), map.output)](Index item) {
        const std::uint8_t* const entries = table->data();
        const Index first = item * item_elements;
        const Index end = std::min(first + item_elements, count);
        if (rows) {
          std::transform(columns + first, columns + end, rows + first, output + first,
                         [entries](int column, int row) { return entries[row * byte_codes + column]; });
        } else {
          std::transform(columns + first, columns + end, output + first,
                         [entries](int code) { return entries[code]; });
        }
      }};
}

}  // namespace anygpu::detail::host

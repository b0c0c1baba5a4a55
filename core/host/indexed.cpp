// The primitives that follow indices.
#include <algorithm>
#include <atomic>

#include "host/primitives.hpp"
#include "host/scalar.hpp"

namespace anygpu::detail::host {
namespace {

/// Writes the positions of one row that land in [column, column + count).
template <class Before>
void merge_row(const std::int32_t* order, Index step, Index length, Index run, Before before, Index column,
               Index count, std::int32_t* out) {
  const auto at = [&](Index position) { return order[position * step]; };
  for (Index done = 0; done < count;) {
    const Index start = (column + done) / (2 * run) * (2 * run);
    const Index middle = std::min(start + run, length);
    const Index end = std::min(middle + run, length);
    // Finds how much of each run goes before this column, and merges on from there.
    const Index rank = column + done - start;
    Index low = std::max<Index>(rank - (end - middle), 0);
    for (Index high = std::min(rank, middle - start); low < high;) {
      const Index half = (low + high) / 2;
      before(at(middle + rank - 1 - half), at(start + half)) ? high = half : low = half + 1;
    }
    for (Index left = start + low, right = middle + rank - low; done < count && column + done < end; ++done) {
      out[done] = at(left == middle || (right < end && before(at(right), at(left))) ? right++ : left++);
    }
  }
}

void note_fault(IndexFault& fault, Index index, Index choices, int node) {
  const auto narrowed = [](Index value) {
    return std::in_range<std::int32_t>(value) ? static_cast<std::int32_t>(value)
                                              : std::numeric_limits<std::int32_t>::max();
  };
  std::int32_t none = 0;
  if (!std::atomic_ref(fault.index).compare_exchange_strong(none, narrowed(index))) return;
  fault.choices = narrowed(choices);
  fault.node = node;
}

}  // namespace

Job gather_job(const Instruction& instruction, Arrays arrays) {
  const View& table = instruction.inputs[0];
  const View& indices = instruction.inputs[1];
  const auto fill = [table, indices, rows = Matrix(arrays[0], table, 1), picks = arrays[1],
                     node = instruction.first_node(),
                     fault = reinterpret_cast<IndexFault*>(arrays[2].data)](const Area& area, Block block) {
    const Index choices = table.size(1);
    const Index count = indices.size(0);
    Index pick = area.row % count;
    Index first = rows.offset_of(area.row / count, area.column);
    for (Index row = area.row; row < area.row + area.rows; ++row, ++pick) {
      if (pick == count) {
        pick = 0;
        first = rows.offset_of(row / count, area.column);
      }
      const Index at = indices.layout.offset + pick * indices.layout.strides[0];
      Index index = picks.form == DataType::int64 ? load_element<Index>(picks.data, at)
                                                  : load_as<Index>(picks.form, picks.data, at);
      if (index < -choices || index >= choices) {
        note_fault(*fault, index, choices, node);
        index = 0;
      }
      const Index offset = (index < 0 ? index + choices : index) * table.layout.stride(1);
      rows.load_row(first + offset, area.columns, block.row<std::byte>(row - area.row));
    }
  };
  return area_job({instruction, arrays}, 1, fill);
}

Job scatter_job(const Instruction& instruction, Arrays arrays, const Scatter& scatter) {
  const Matrix indices(arrays[0], instruction.inputs[0]);
  const Matrix updates(arrays[1], instruction.inputs[1]);
  const Matrix data(arrays[2], instruction.output.with(instruction.output.layout.axes(0, -1)));
  const Index count = instruction.inputs[0].size(-1);
  return visit_compute_type(instruction.output.type, [&]<class T>(T) {
    return Job{data.rows(), [=](Index row) {
                 for (Index i = 0; i < count; ++i) {
                   T& element = *data.at<T>(row, *indices.at<std::int32_t>(row, i));
                   const T update = *updates.at<T>(row, i);
                   element = scatter.combine ? combine(*scatter.combine, element, update) : update;
                 }
               }};
  });
}

Job merge_job(const Instruction& instruction, Arrays arrays, Merge merge) {
  const Matrix keys(arrays[0], instruction.inputs[0]);
  const Matrix order(arrays[1], instruction.inputs[1]);
  const Index length = instruction.output.size(-1);
  return visit_compute_type(instruction.inputs[0].type, [&]<class T>(T) {
    return area_job({instruction, arrays}, 1, [=](const Area& area, Block block) {
      for (Index row = 0; row < area.rows; ++row) {
        const T* const row_keys = keys.at<T>(area.row + row);
        const auto before = [&](Index first, Index second) {
          const T low = row_keys[(merge.descending ? second : first) * keys.step()];
          const T high = row_keys[(merge.descending ? first : second) * keys.step()];
          return low < high || (std::isnan(high) && !std::isnan(low));
        };
        merge_row(order.at<std::int32_t>(area.row + row), order.step(), length, merge.run, before,
                  area.column, area.columns, block.row<std::int32_t>(row));
      }
    });
  });
}

}  // namespace anygpu::detail::host

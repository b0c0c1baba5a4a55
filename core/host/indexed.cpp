// The primitives that follow indices.
#include <algorithm>
#include <mutex>

#include "host/primitives.hpp"
#include "host/scalar.hpp"
#include "host/simd.hpp"
#include "host/simd_blocks.hpp"
#include "os/fork.hpp"
#include "os/per_thread.hpp"

namespace anygpu::detail::host {
namespace {

/// The indices of a Gather.
class Picks {
 public:
  Picks(const Instruction& gather, Arrays arrays)
      : array_(arrays[1]),
        first_(gather.inputs[1].layout.offset),
        step_(gather.inputs[1].layout.stride(0)),
        choices_(gather.inputs[0].size(1)),
        node_(gather.first_node()),
        fault_(reinterpret_cast<IndexFault*>(arrays[2].data)) {}

  /// From 0 to the last choice.
  Index operator[](Index pick) const {
    const Index at = first_ + pick * step_;
    const Index index = array_.form == DataType::int64   ? load_element<Index>(array_.data, at)
                        : array_.form == DataType::int32 ? load_element<std::int32_t>(array_.data, at)
                                                         : load_as<Index>(array_.form, array_.data, at);
    if (index >= -choices_ && index < choices_) return index < 0 ? index + choices_ : index;
    note_fault(index);
    return 0;
  }

  /// The same for many.
  void load(Index first, Index count, Index* picks) const {
    std::uint64_t highest = 0;
    const auto copy = [&]<class T>(T) {
      const T* const given = reinterpret_cast<const T*>(array_.data) + first_ + first;
      for (Index i = 0; i < count; ++i) highest = std::max<std::uint64_t>(highest, picks[i] = given[i]);
      return std::cmp_less(highest, choices_);
    };
    if (step_ == 1 &&
        (array_.form == DataType::int64 ? copy(Index{})
                                        : array_.form == DataType::int32 && copy(std::int32_t{})))
      return;
    for (Index i = 0; i < count; ++i) picks[i] = (*this)[first + i];
  }

  /// Gathers words by whole vectors, unless the indices need more care.
  bool look_up(const std::int32_t* table, Index first, Index count, std::int32_t* results) const {
    return step_ == 1 && array_.form == DataType::int32 && std::in_range<std::int32_t>(choices_) &&
           simd_blocks().look_up(table, static_cast<std::int32_t>(choices_),
                                 reinterpret_cast<const std::int32_t*>(array_.data) + first_ + first, count,
                                 results);
  }

 private:
  void note_fault(Index index) const {
    const auto narrowed = [](Index value) {
      return std::in_range<std::int32_t>(value) ? static_cast<std::int32_t>(value)
                                                : std::numeric_limits<std::int32_t>::max();
    };
    static os::PerProcess<std::mutex> mutex;
    const std::scoped_lock lock(mutex.get());
    if (fault_->index == 0) *fault_ = {narrowed(index), narrowed(choices_), node_};
  }

  Array array_;
  Index first_;
  Index step_;
  Index choices_;
  int node_;
  IndexFault* fault_;
};

/// `Bits` is as wide as an element of the table.
template <class Bits>
Job gather_elements(const Instruction& instruction, Arrays arrays) {
  const View& table = instruction.inputs[0];
  const Layout row_of_block = Layout::row_major({2});
  const auto fill = [=, rows = Matrix(arrays[0], table, 1), picks = Picks(instruction, arrays),
                     stride = table.layout.stride(1), form = arrays[0].form](const Area& area, Block block) {
    Index row = 0;
    while (sizeof(Bits) == 4 && stride == 1 && row < area.rows &&
           picks.look_up(rows.at<std::int32_t>(area.row + row), area.column, area.columns,
                         block.row<std::int32_t>(row)))
      ++row;
    if (row == area.rows) return;
    std::array<Bits, max_block_elements + block_lanes> picked;
    std::array<Index, max_block_elements> positions;
    picks.load(area.column, area.columns, positions.data());
    std::optional<Matrix> narrow;
    if (is_narrow(form))
      narrow.emplace(Array{reinterpret_cast<std::byte*>(picked.data()), form}, table.with(row_of_block));
    for (; row < area.rows; ++row) {
      const Bits* const first = rows.at<Bits>(area.row + row);
      Bits* const results = narrow ? picked.data() : block.row<Bits>(row);
      for (Index i = 0, count = area.columns, step = stride; i < count; ++i)
        results[i] = first[positions[i] * step];
      if (narrow) narrow->load_row(0, area.columns, block.row<std::byte>(row));
    }
  };
  return area_job(transposed_epilogue(instruction, arrays), 1, fill, max_block_elements);
}

Job gather_rows(const Instruction& instruction, Arrays arrays) {
  const View& table = instruction.inputs[0];
  const auto fill = [rows = Matrix(arrays[0], table, 1), picks = Picks(instruction, arrays),
                     stride = table.layout.stride(1),
                     count = instruction.output.size(1)](const Area& area, Block block) {
    Index pick = area.row % count;
    Index first = rows.offset_of(area.row / count, area.column);
    for (Index row = area.row; row < area.row + area.rows; ++row, ++pick) {
      if (pick == count) {
        pick = 0;
        first = rows.offset_of(row / count, area.column);
      }
      rows.load_row(first + picks[pick] * stride, area.columns, block.row<std::byte>(row - area.row));
    }
  };
  return area_job({instruction, arrays}, 1, fill);
}

template <class T>
class Blending {
 public:
  Blending(const Instruction& instruction, Arrays arrays, const Blend& how)
      : how_(how),
        table_(arrays[0], instruction.inputs[0], 1),
        indices_(arrays[1], instruction.inputs[1]),
        weights_(arrays[2], instruction.inputs[2]),
        stride_(instruction.inputs[0].layout.stride(1)),
        count_(instruction.output.size(1)),
        down_(instruction.inputs[1].size(1) - how.taps_across) {}

  /// The area's rows are the picks of each outer position.
  void fill_rows(const Area& area, Block block) const {
    for (Index row = 0; row < area.rows; ++row) {
      const std::span<const Tap<T>> taps = taps_of((area.row + row) % count_);
      const T* const first = table_.at<T>((area.row + row) / count_, area.column);
      T* const results = block.row<T>(row);
      if constexpr (std::is_same_v<T, float>) {
        if (how_.combine == Fn::add && table_.step() == 1) {
          simd().weighted_sum(first, taps, area.columns, results);
          continue;
        }
      }
      for (Index i = 0; i < area.columns; ++i) results[i] = blended(first + i * table_.step(), taps);
    }
  }

  /// The area's rows are the outer positions, and its columns the picks.
  void fill_elements(const Area& area, Block block) const {
    std::array<const T*, max_block_elements / block_lanes> rows;
    for (Index row = 0; row < area.rows; ++row) rows[row] = table_.at<T>(area.row + row);
    for (Index i = 0; i < area.columns; ++i) {
      const std::span<const Tap<T>> taps = taps_of(area.column + i);
      for (Index row = 0; row < area.rows; ++row) block.row<T>(row)[i] = blended(rows[row], taps);
    }
  }

 private:
  T blended(const T* first, std::span<const Tap<T>> taps) const {
    T total = identity<T>(how_.combine);
    if (how_.combine == Fn::add) {
      for (const auto& [offset, weight] : taps) total = add(total, mul(weight, first[offset]));
    } else {
      for (const auto& [offset, weight] : taps) total = max(total, mul(weight, first[offset]));
    }
    return total;
  }

  /// They last until the thread's next call.
  std::span<const Tap<T>> taps_of(Index pick) const {
    auto& memory = os::per_thread<std::vector<Tap<T>>>([] {});
    memory.resize(std::max<std::size_t>(memory.size(), how_.rows_read(down_ + how_.taps_across)));
    Tap<T>* const first = memory.data();
    Tap<T>* next = first;
    const auto tap = [&, indices = indices_.at<std::int32_t>(pick), weights = weights_.at<T>(pick)](Index i) {
      return Tap<T>{indices[i * indices_.step()], weights[i * weights_.step()]};
    };
    for (Index i = 0; i < down_; ++i) {
      const auto [line, line_weight] = tap(i);
      if (line < 0) continue;
      if (how_.taps_across == 0) *next++ = {line * stride_, line_weight};
      for (Index j = 0; j < how_.taps_across; ++j) {
        const auto [offset, weight] = tap(down_ + j);
        if (offset >= 0) *next++ = {(line + offset) * stride_, mul(line_weight, weight)};
      }
    }
    return {first, next};
  }

  Blend how_;
  Matrix table_;
  Matrix indices_;
  Matrix weights_;
  Index stride_;
  Index count_;
  Index down_;
};

/// A part of an operand of a Scatter: some columns, at each position along the axis.
template <class T>
struct Strip {
  T* first;
  Index step;
  Index pitch;

  T& at(Index position, Index column) const { return first[position * pitch + column * step]; }
};

template <class T>
struct Updates {
  Strip<std::int32_t> indices;
  Strip<T> values;
  Strip<T> data;
  Index count;
  Index columns;

  template <class Update>
  void apply(Update update) const {
    const Updates own = *this;  // A copy, which no store can change.
    for (Index i = 0; i < own.count; ++i) {
      for (Index column = 0; column < own.columns; ++column) {
        if (const Index at = own.indices.at(i, column); at >= 0)
          update(own.data.at(at, column), own.values.at(i, column));
      }
    }
  }

  void replace() const {
    if (columns == 1 || indices.step != 0 || values.step != 1 || data.step != 1)
      return apply([](T& target, T value) { target = value; });
    for (Index i = 0; i < count; ++i) {
      if (const Index at = indices.at(i, 0); at >= 0) std::copy_n(&values.at(i, 0), columns, &data.at(at, 0));
    }
  }
};

template <class T>
Job scatter_of(const Instruction& instruction, Arrays arrays, const Scatter& scatter) {
  constexpr Index width = 256;
  const auto& [indices, values] = std::tie(instruction.inputs[0].layout, instruction.inputs[1].layout);
  const Layout& data = instruction.output.layout;
  const Index across = ceil_div(data.size(1), width);
  const auto run = [=, arrays = std::vector(arrays.begin(), arrays.end())](Index item) {
    const Index first = item % across * width;
    const auto strip = [&]<class Element>(Element, const Array& array, const Layout& layout) {
      return Strip<Element>{reinterpret_cast<Element*>(array.data) + layout.offset +
                                item / across * layout.stride(0) + first * layout.stride(1),
                            layout.stride(1), layout.stride(2)};
    };
    const Updates<T> updates{strip(std::int32_t{}, arrays[0], indices), strip(T{}, arrays[1], values),
                             strip(T{}, arrays[2], data), indices.size(2),
                             std::min(width, data.size(1) - first)};
    if (!scatter.combine) return updates.replace();
    if (scatter.combine == Fn::add)
      return updates.apply([](T& target, T value) { target = add(target, value); });
    updates.apply([how = *scatter.combine](T& target, T value) { target = combine(how, target, value); });
  };
  return {data.size(0) * across, run};
}

}  // namespace

Job gather_job(const Instruction& instruction, Arrays arrays) {
  switch (instruction.output.size(2) == 1 ? bits_of(arrays[0].form) : 0) {
    case 8: return gather_elements<std::uint8_t>(instruction, arrays);
    case 16: return gather_elements<std::uint16_t>(instruction, arrays);
    case 32: return gather_elements<std::uint32_t>(instruction, arrays);
    case 64: return gather_elements<std::uint64_t>(instruction, arrays);
    default: return gather_rows(instruction, arrays);
  }
}

Job blend_job(const Instruction& instruction, Arrays arrays, const Blend& blend) {
  return visit_compute_type(instruction.inputs[0].type, [&]<class T>(T) {
    const Blending<T> blending(instruction, arrays, blend);
    const Index cost = blend.rows_read(instruction.inputs[1].size(1));
    if (instruction.output.size(2) > 1)
      return area_job({instruction, arrays}, cost, std::bind_front(&Blending<T>::fill_rows, blending));
    return area_job(transposed_epilogue(instruction, arrays), cost,
                    std::bind_front(&Blending<T>::fill_elements, blending));
  });
}

Job scatter_job(const Instruction& instruction, Arrays arrays, const Scatter& scatter) {
  return visit_compute_type(instruction.output.type,
                            [&]<class T>(T) { return scatter_of<T>(instruction, arrays, scatter); });
}

}  // namespace anygpu::detail::host

// The primitives that pick elements by their values.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/watched_run.hpp"
#include "host/primitives.hpp"
#include "os/per_thread.hpp"

namespace anygpu::detail::host {
namespace {

/// Whether `test` holds for one of a block's positions. It has no branch, so the compiler makes it of
/// vectors.
template <class Test>
bool holds_for_any(Test test) {
  int found = 0;
  for (int i = 0; i < block_lanes; ++i) found |= static_cast<int>(test(i));
  return found != 0;
}

/// An unsigned integer that sorts as the value does.
template <class T>
auto sortable(T value) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value) ^ (std::is_signed_v<T> ? sign : 0);
  } else {
    const auto bits = std::bit_cast<Bits>(value + 0);  // Adding zero turns -0 into 0.
    return std::isnan(value) ? ~Bits{0} : bits ^ ((bits & sign) != 0 ? ~Bits{0} : sign);
  }
}

/// A key with its position, as one thing to compare.
inline std::uint64_t ranked(std::uint32_t key, Index position) { return std::uint64_t{key} << 32 | position; }
inline std::pair<std::uint64_t, Index> ranked(std::uint64_t key, Index position) { return {key, position}; }
inline std::int32_t position_of(std::uint64_t entry) { return static_cast<std::int32_t>(entry); }
inline std::int32_t position_of(std::pair<std::uint64_t, Index> entry) { return position_of(entry.second); }

/// Collects the keys that beat the last of the best so far, and thins them out whenever they are twice as
/// many as are wanted. Soon most blocks hold none.
template <class T, bool descending>
const auto& best_of(const T* keys, Index step, Index length, Index wanted) {
  const auto entry_at = [&](Index position) {
    const auto key = sortable(keys[position * step]);
    return ranked(descending ? ~key : key, position);
  };
  auto& best = os::per_thread<std::vector<decltype(entry_at(0))>>([] {});
  best.clear();
  const Index room = 2 * wanted + block_lanes;
  Index next = 0;
  for (; next < std::min(room, length); ++next) best.push_back(entry_at(next));
  for (;;) {
    std::ranges::nth_element(best, best.begin() + wanted - 1);
    best.resize(wanted);
    if (next == length) break;
    const T bar = keys[position_of(best.back()) * step];
    const auto may_beat = [bar](T key) { return !(descending ? key <= bar : key >= bar); };
    while (next < length && std::ssize(best) < room) {
      const Index end = std::min(next + block_lanes, length);
      const bool is_whole = step == 1 && end - next == block_lanes;
      if (is_whole && !holds_for_any([&, block = keys + next](int i) { return may_beat(block[i]); }))
        next = end;
      for (; next < end; ++next) {
        if (may_beat(keys[next * step])) best.push_back(entry_at(next));
      }
    }
  }
  std::ranges::sort(best);
  return best;
}

using Box = std::array<float, 4>;

bool overlap(const Box& a, const Box& b, float threshold) {
  const float height = std::min(a[2], b[2]) - std::max(a[0], b[0]);
  const float width = std::min(a[3], b[3]) - std::max(a[1], b[1]);
  if (const bool meet = height > 0 && width > 0; !meet) return threshold < 0;
  const float common = height * width;
  return threshold < common / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - common);
}

/// The boxes that a row has kept, side by side in blocks.
class KeptBoxes {
 public:
  Index size() const { return size_; }

  void add(const Box& box) {
    if (size_ % block_lanes == 0) blocks_.emplace_back();
    for (std::size_t side = 0; side < box.size(); ++side)
      blocks_.back()[side][size_ % block_lanes] = box[side];
    ++size_;
  }

  bool overlaps(const Box& box, float threshold) const {
    if (threshold < 0) return size_ > 0;
    for (const Sides& block : blocks_) {
      const auto touches = [&](int i) {
        return int{block[0][i] < box[2]} & int{block[1][i] < box[3]} & int{block[2][i] > box[0]} &
               int{block[3][i] > box[1]};
      };
      if (!holds_for_any(touches)) continue;
      for (int i = 0; i < block_lanes; ++i) {
        if (touches(i) && overlap({block[0][i], block[1][i], block[2][i], block[3][i]}, box, threshold))
          return true;
      }
    }
    return false;
  }

 private:
  using Sides = std::array<std::array<float, block_lanes>, 4>;

  std::vector<Sides> blocks_;  ///< The unused places are boxes of no size.
  Index size_ = 0;
};

}  // namespace

Job find_job(const Instruction& instruction, Arrays arrays) {
  const Matrix flags(arrays[0], instruction.inputs[0]);
  const Matrix positions(arrays[1], instruction.output);
  return {1, [=, length = instruction.inputs[0].size(0), count = instruction.output.size(0)](Index) {
            auto* const results = positions.at<std::int32_t>(0);
            const Index step = positions.step();
            std::array<std::int32_t, max_block_elements + block_lanes> part{};
            for (Index first = 0, found = 0; first < length; first += max_block_elements) {
              const Index size = std::min(max_block_elements, length - first);
              flags.load_row(flags.offset_of(0, first), size, Block::of(part.data()).data);
              for (Index block = 0; block < size; block += block_lanes) {
                if (!holds_for_any([&](int i) { return part[block + i]; })) continue;
                // Storing each position, to be overwritten if its flag is clear, is quicker than a branch.
                for (Index i = block; i < std::min(block + block_lanes, size) && found < count;
                     found += part[i++])
                  results[found * step] = static_cast<std::int32_t>(first + i);
              }
            }
          }};
}

Job sort_job(const Instruction& instruction, Arrays arrays, Sort sort) {
  const EpilogueProgram epilogue(instruction, arrays);
  const Matrix keys(arrays[0], instruction.inputs[0]);
  const Index length = instruction.inputs[0].size(1);
  return visit_compute_type(instruction.inputs[0].type, [&]<class T>(T) {
    const auto best_of_row = [=](Index row) -> const auto& {
      return (sort.descending ? best_of<T, true> : best_of<T, false>)(keys.at<T>(row), keys.step(), length,
                                                                      epilogue.columns());
    };
    return Job{epilogue.rows(), [=](Index row) {
                 const auto& best = best_of_row(row);
                 std::array<std::int32_t, max_block_elements> part;
                 for (Index first = 0; first < std::ssize(best); first += max_block_elements) {
                   const Index size = std::min(max_block_elements, std::ssize(best) - first);
                   for (Index i = 0; i < size; ++i) part[i] = position_of(best[first + i]);
                   epilogue.finish(Block::of(part.data()), {row, first, 1, size});
                 }
               }};
  });
}

Job suppress_job(const Instruction& instruction, Arrays arrays, Suppress suppress) {
  const Matrix boxes(arrays[0], instruction.inputs[0]);
  const Matrix limits(arrays[1], instruction.inputs[1]);
  const Matrix lists(arrays[2], instruction.output);
  const Index length = instruction.inputs[0].size(1);
  const Index most = instruction.output.size(1) - 1;
  return {lists.rows(), [=](Index row) {
            KeptBoxes kept;
            for (Index i = 0, end = limits.integer_at(0, row); i < end && kept.size() < most; ++i) {
              if (i % 1024 == 1023) check_cancelled();
              const float* const sides = boxes.at<float>(row * length + i);
              const Box box{sides[0], sides[boxes.step()], sides[2 * boxes.step()], sides[3 * boxes.step()]};
              if (kept.overlaps(box, suppress.threshold)) continue;
              kept.add(box);
              *lists.at<std::int32_t>(row, kept.size()) = static_cast<std::int32_t>(i);
            }
            *lists.at<std::int32_t>(row) = static_cast<std::int32_t>(kept.size());
            for (Index i = kept.size(); i < most; ++i) *lists.at<std::int32_t>(row, 1 + i) = -1;
          }};
}

}  // namespace anygpu::detail::host

#pragma once

#include <algorithm>
#include <map>
#include <optional>

namespace anygpu::detail {

/// The unused ranges of a buffer or of a block of memory.
class FreeList {
 public:
  explicit FreeList(std::size_t bytes) : ends_{{0, bytes}} {}

  std::optional<std::size_t> take_lowest(std::size_t bytes) {
    const auto gap =
        std::ranges::find_if(ends_, [&](const auto& each) { return each.second - each.first >= bytes; });
    if (gap == ends_.end()) return std::nullopt;
    const auto [begin, end] = *gap;
    ends_.erase(gap);
    if (begin + bytes < end) ends_.emplace(begin + bytes, end);
    return begin;
  }

  void give_back(std::size_t begin, std::size_t end) {
    if (const auto following = ends_.extract(end)) end = following.mapped();
    const auto next = ends_.lower_bound(begin);
    if (next != ends_.begin() && std::prev(next)->second == begin) begin = std::prev(next)->first;
    if (begin < end) ends_[begin] = end;
  }

 private:
  std::map<std::size_t, std::size_t> ends_;  ///< By their beginnings.
};

}  // namespace anygpu::detail

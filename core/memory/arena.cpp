#include "memory/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace anygpu::detail {
namespace {

/// The arrays in one buffer, filed under each period in which they are alive, so that placing one does not
/// mean looking at all.
class Chunk {
 public:
  std::size_t lowest_gap(const Lifetime& wanted) const {
    std::vector<std::pair<std::size_t, std::size_t>> taken;
    for (auto at = periods_.lower_bound(wanted.first / period);
         at != periods_.end() && at->first <= wanted.last / period; ++at) {
      for (const auto& [offset, other] : at->second) {
        const bool is_first_meeting = std::max(other.first, wanted.first) / period == at->first;
        if (is_first_meeting && other.first <= wanted.last && wanted.first <= other.last)
          taken.emplace_back(offset, offset + other.bytes);
      }
    }
    std::ranges::sort(taken);
    std::size_t gap = 0;
    for (const auto& [begin, end] : taken) {
      if (begin >= gap + wanted.bytes) break;
      gap = std::max(gap, end);
    }
    return gap;
  }

  void add(std::size_t offset, const Lifetime& lifetime) {
    for (std::size_t at = lifetime.first / period; at <= lifetime.last / period; ++at)
      periods_[at].emplace_back(offset, lifetime);
  }

 private:
  static constexpr std::size_t period = 64;
  std::map<std::size_t, std::vector<std::pair<std::size_t, Lifetime>>> periods_;
};

using Precedes = bool (*)(const Lifetime&, const Lifetime&);

ArenaPlan placed_in_order(std::span<const Lifetime> lifetimes, std::size_t chunk_limit, Precedes precedes) {
  std::vector<std::size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return precedes(lifetimes[a], lifetimes[b]); });

  ArenaPlan plan{.places = std::vector<ArenaPlan::Place>(lifetimes.size())};
  std::vector<Chunk> chunks;
  for (const std::size_t index : order) {
    const Lifetime& lifetime = lifetimes[index];
    auto& [chunk, offset] = plan.places[index];
    for (; chunk < chunks.size(); ++chunk) {
      offset = chunks[chunk].lowest_gap(lifetime);
      if (offset + lifetime.bytes <= chunk_limit) break;
    }
    if (chunk == chunks.size()) {
      offset = 0;
      chunks.emplace_back();
      plan.chunk_bytes.push_back(0);
    }
    chunks[chunk].add(offset, lifetime);
    plan.chunk_bytes[chunk] = std::max(plan.chunk_bytes[chunk], offset + lifetime.bytes);
  }
  return plan;
}

std::size_t bytes_of(const ArenaPlan& plan) {
  return std::reduce(plan.chunk_bytes.begin(), plan.chunk_bytes.end());
}

}  // namespace

ArenaPlan plan_arena(std::span<const Lifetime> lifetimes, std::size_t chunk_limit) {
  ArenaPlan by_size = placed_in_order(lifetimes, chunk_limit,
                                      [](const Lifetime& a, const Lifetime& b) { return a.bytes > b.bytes; });
  ArenaPlan by_time = placed_in_order(lifetimes, chunk_limit,
                                      [](const Lifetime& a, const Lifetime& b) { return a.first < b.first; });
  return std::move(bytes_of(by_time) < bytes_of(by_size) ? by_time : by_size);
}

}  // namespace anygpu::detail

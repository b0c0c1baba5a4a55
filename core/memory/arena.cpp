#include "memory/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "device/free_list.hpp"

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

template <class Order>
std::vector<std::size_t> sorted_by(std::span<const Lifetime> lifetimes, std::size_t Lifetime::* field,
                                   Order order) {
  std::vector<std::size_t> indices(lifetimes.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, order, [&](std::size_t index) { return lifetimes[index].*field; });
  return indices;
}

struct Sweep {
  ArenaPlan plan;
  std::size_t most_alive = 0;
};

Sweep earliest_first(std::span<const Lifetime> lifetimes, std::size_t chunk_limit) {
  Sweep sweep{{.places = std::vector<ArenaPlan::Place>(lifetimes.size())}};
  auto& [places, chunk_bytes] = sweep.plan;
  std::vector<FreeList> chunks;
  std::multimap<std::size_t, std::size_t> alive;  // By their last steps.
  for (const std::size_t index : sorted_by(lifetimes, &Lifetime::first, std::less())) {
    const auto [bytes, first, last] = lifetimes[index];
    while (!alive.empty() && alive.begin()->first < first) {
      const std::size_t ended = alive.extract(alive.begin()).mapped();
      const auto [chunk, offset] = places[ended];
      chunks[chunk].give_back(offset, offset + lifetimes[ended].bytes);
    }
    for (std::size_t chunk = 0;; ++chunk) {
      if (chunk == chunks.size()) {
        chunks.emplace_back(std::max(chunk_limit, bytes));
        chunk_bytes.push_back(0);
      }
      const std::optional<std::size_t> offset = chunks[chunk].take_lowest(bytes);
      if (!offset) continue;
      places[index] = {chunk, *offset};
      chunk_bytes[chunk] = std::max(chunk_bytes[chunk], *offset + bytes);
      break;
    }
    alive.emplace(last, index);
    sweep.most_alive = std::max(sweep.most_alive, alive.size());
  }
  return sweep;
}

ArenaPlan largest_first(std::span<const Lifetime> lifetimes, std::size_t chunk_limit) {
  ArenaPlan plan{.places = std::vector<ArenaPlan::Place>(lifetimes.size())};
  std::vector<Chunk> chunks;
  for (const std::size_t index : sorted_by(lifetimes, &Lifetime::bytes, std::greater())) {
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
  auto [by_time, most_alive] = earliest_first(lifetimes, chunk_limit);
  // The other order compares each array with all that are alive beside it.
  if (most_alive > 512) return std::move(by_time);
  ArenaPlan by_size = largest_first(lifetimes, chunk_limit);
  return std::move(bytes_of(by_time) < bytes_of(by_size) ? by_time : by_size);
}

}  // namespace anygpu::detail

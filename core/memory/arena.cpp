#include "memory/arena.hpp"

#include <algorithm>
#include <cstdint>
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

/// Chooses each array's chunk, and opens another only if none will take it.
class ChunkChooser {
 public:
  ChunkChooser(std::span<const Lifetime> lifetimes, std::size_t chunk_limit, const TextureRules& textures)
      : lifetimes_(lifetimes),
        has_textures_(!textures.arrays.empty()),
        limits_(lifetimes.size(), chunk_limit),
        rivals_(lifetimes.size()),
        plan_{.places = std::vector(lifetimes.size(), ArenaPlan::Place{.chunk = unplaced})} {
    for (const std::size_t index : textures.arrays)
      limits_[index] = std::min(chunk_limit, textures.most_bytes);
    for (const auto& [read, written] : textures.rivals) {
      rivals_[read].push_back(written);
      rivals_[written].push_back(read);
    }
  }

  /// `lowest_gap` says where in a chunk the array could go, if anywhere.
  template <class LowestGap>
  ArenaPlan::Place place(std::size_t index, LowestGap lowest_gap) {
    auto& [places, chunk_bytes] = plan_;
    std::vector<bool> has_rival(chunk_bytes.size());
    for (const std::size_t rival : rivals_[index]) {
      if (places[rival].chunk != unplaced) has_rival[places[rival].chunk] = true;
    }
    const std::size_t bytes = lifetimes_[index].bytes;
    ArenaPlan::Place best{chunk_bytes.size(), 0};
    std::size_t least_growth = bytes + 1;
    for (std::size_t chunk = 0; chunk < chunk_bytes.size() && least_growth > 0; ++chunk) {
      const std::optional<std::size_t> offset = has_rival[chunk] ? std::nullopt : lowest_gap(chunk);
      if (!offset || *offset + bytes > limits_[index]) continue;
      const std::size_t growth = std::max(*offset + bytes, chunk_bytes[chunk]) - chunk_bytes[chunk];
      if (growth < least_growth) best = {chunk, *offset};
      least_growth = std::min(least_growth, growth);
      if (!has_textures_) break;  // Then a later chunk only takes what overflows this one.
    }
    if (best.chunk == chunk_bytes.size()) chunk_bytes.push_back(0);
    chunk_bytes[best.chunk] = std::max(chunk_bytes[best.chunk], best.offset + bytes);
    return places[index] = best;
  }

  const ArenaPlan& plan() const { return plan_; }

 private:
  static constexpr std::size_t unplaced = SIZE_MAX;

  std::span<const Lifetime> lifetimes_;
  bool has_textures_;
  std::vector<std::size_t> limits_;  ///< Where each array must end.
  std::vector<std::vector<std::size_t>> rivals_;
  ArenaPlan plan_;
};

struct Sweep {
  ArenaPlan plan;
  std::size_t most_alive;
};

Sweep earliest_first(std::span<const Lifetime> lifetimes, std::size_t chunk_limit,
                     const TextureRules& textures) {
  ChunkChooser chooser(lifetimes, chunk_limit, textures);
  std::vector<FreeList> chunks;
  std::multimap<std::size_t, std::size_t> alive;  // By their last steps.
  std::size_t most_alive = 0;
  for (const std::size_t index : sorted_by(lifetimes, &Lifetime::first, std::less())) {
    const Lifetime& lifetime = lifetimes[index];
    while (!alive.empty() && alive.begin()->first < lifetime.first) {
      const std::size_t ended = alive.extract(alive.begin()).mapped();
      const auto [chunk, offset] = chooser.plan().places[ended];
      chunks[chunk].give_back(offset, offset + lifetimes[ended].bytes);
    }
    const auto lowest_gap = [&](std::size_t chunk) {
      const std::optional<std::size_t> offset = chunks[chunk].take_lowest(lifetime.bytes);
      if (offset) chunks[chunk].give_back(*offset, *offset + lifetime.bytes);
      return offset;
    };
    const std::size_t chunk = chooser.place(index, lowest_gap).chunk;
    if (chunk == chunks.size()) chunks.emplace_back(std::max(chunk_limit, lifetime.bytes));
    chunks[chunk].take_lowest(lifetime.bytes);
    alive.emplace(lifetime.last, index);
    most_alive = std::max(most_alive, alive.size());
  }
  return {chooser.plan(), most_alive};
}

ArenaPlan largest_first(std::span<const Lifetime> lifetimes, std::size_t chunk_limit,
                        const TextureRules& textures) {
  ChunkChooser chooser(lifetimes, chunk_limit, textures);
  std::vector<Chunk> chunks;
  for (const std::size_t index : sorted_by(lifetimes, &Lifetime::bytes, std::greater())) {
    const Lifetime& lifetime = lifetimes[index];
    const auto [chunk, offset] = chooser.place(
        index, [&](std::size_t each) { return std::optional(chunks[each].lowest_gap(lifetime)); });
    if (chunk == chunks.size()) chunks.emplace_back();
    chunks[chunk].add(offset, lifetime);
  }
  return chooser.plan();
}

std::size_t bytes_of(const ArenaPlan& plan) {
  return std::reduce(plan.chunk_bytes.begin(), plan.chunk_bytes.end());
}

}  // namespace

ArenaPlan plan_arena(std::span<const Lifetime> lifetimes, std::size_t chunk_limit,
                     const TextureRules& textures) {
  auto [by_time, most_alive] = earliest_first(lifetimes, chunk_limit, textures);
  // The other order compares each array with all that are alive beside it.
  if (most_alive > 512) return std::move(by_time);
  ArenaPlan by_size = largest_first(lifetimes, chunk_limit, textures);
  return std::move(bytes_of(by_time) < bytes_of(by_size) ? by_time : by_size);
}

}  // namespace anygpu::detail

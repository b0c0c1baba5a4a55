#include "memory/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace anygpu::detail {
namespace {

using Chunk = std::multimap<std::size_t, Lifetime>;  // By offset.

std::size_t lowest_gap(const Chunk& chunk, const Lifetime& wanted) {
  std::size_t gap = 0;
  for (const auto& [offset, other] : chunk) {
    if (offset >= gap + wanted.bytes) break;
    if (other.first <= wanted.last && wanted.first <= other.last) gap = std::max(gap, offset + other.bytes);
  }
  return gap;
}

}  // namespace

ArenaPlan plan_arena(std::span<const Lifetime> lifetimes, std::size_t chunk_limit) {
  std::vector<std::size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return lifetimes[a].bytes > lifetimes[b].bytes; });

  ArenaPlan plan{.places = std::vector<ArenaPlan::Place>(lifetimes.size())};
  std::vector<Chunk> chunks;
  for (const std::size_t index : order) {
    const Lifetime& lifetime = lifetimes[index];
    auto& [chunk, offset] = plan.places[index];
    for (; chunk < chunks.size(); ++chunk) {
      offset = lowest_gap(chunks[chunk], lifetime);
      if (offset + lifetime.bytes <= chunk_limit) break;
    }
    if (chunk == chunks.size()) {
      offset = 0;
      chunks.emplace_back();
      plan.chunk_bytes.push_back(0);
    }
    chunks[chunk].emplace(offset, lifetime);
    plan.chunk_bytes[chunk] = std::max(plan.chunk_bytes[chunk], offset + lifetime.bytes);
  }
  return plan;
}

}  // namespace anygpu::detail

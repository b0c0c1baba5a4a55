#include "os/processor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

namespace anygpu::detail::os {

std::vector<int> big_cores(std::span<const int> cores, const std::filesystem::path& folder) {
  // Arm's little cores have at most about half the capacity of its big ones. Each loop would wait for them.
  constexpr double most_little_share = 0.6;
  std::vector<int> capacities;
  for (const int core : cores) {
    std::ifstream file(folder / fmt::format("cpu{}", core) / "cpu_capacity");
    if (!(file >> capacities.emplace_back())) return {};
  }
  if (capacities.empty()) return {};
  const auto [least, most] = std::ranges::minmax(capacities);
  if (least >= most_little_share * most) return {};
  std::vector<int> big;
  for (std::size_t i = 0; i < cores.size(); ++i) {
    if (capacities[i] > least) big.push_back(cores[i]);
  }
  return big;
}

}  // namespace anygpu::detail::os

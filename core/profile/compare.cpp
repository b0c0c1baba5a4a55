#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "anygpu/profile.hpp"

namespace anygpu {
namespace {

/// What one profile says of one node.
struct Side {
  double ms = 0;
  std::set<std::string> kernels;  ///< Empty if it is first in no launch.
  std::set<std::string> devices;
  std::string fused_into;
};

struct Sides {
  std::string op;
  Side before;
  Side after;
};

void gather(const Profile& profile, Side Sides::* which, std::map<std::string, Sides>& nodes) {
  for (const Profile::Launch& launch : profile.launches) {
    const std::string first = launch.nodes.empty() ? "" : launch.nodes[0];
    nodes[first].op = launch.op;
    Side& side = nodes[first].*which;
    side.ms += launch.median_ms * launch.calls;
    side.kernels.insert(launch.kernel);
    side.devices.insert(launch.device);
    for (std::size_t i = 1; i < launch.nodes.size(); ++i) (nodes[launch.nodes[i]].*which).fused_into = first;
  }
}

std::string why_absent(const Side& side, std::string_view when) {
  return side.fused_into.empty() ? fmt::format("no launch {}", when)
                                 : fmt::format("fused into '{}' {}", side.fused_into, when);
}

bool falls_back(const Side& side, const Profile& profile) {
  return !profile.devices.empty() && side.devices != std::set{profile.devices[0].id};
}

std::string note_for(const Sides& sides, const Profile& before, const Profile& after) {
  if (sides.before.kernels.empty()) return why_absent(sides.before, "before");
  if (sides.after.kernels.empty()) return why_absent(sides.after, "after");
  const auto change = [&](std::set<std::string> Side::* names) {
    return fmt::format("{} -> {}", fmt::join(sides.before.*names, "+"), fmt::join(sides.after.*names, "+"));
  };
  if (falls_back(sides.before, before) != falls_back(sides.after, after)) return change(&Side::devices);
  return sides.before.kernels == sides.after.kernels ? "" : change(&Side::kernels);
}

}  // namespace

std::vector<Profile::Change> Profile::compare(const Profile& after) const {
  std::map<std::string, Sides> nodes;
  gather(*this, &Sides::before, nodes);
  gather(after, &Sides::after, nodes);
  std::vector<Change> changes;
  for (const auto& [node, sides] : nodes) {
    if (sides.before.kernels.empty() && sides.after.kernels.empty()) continue;
    changes.push_back({node, sides.op, sides.before.ms, sides.after.ms, note_for(sides, *this, after)});
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const Change& change) { return std::abs(change.after_ms - change.before_ms); });
  return changes;
}

}  // namespace anygpu

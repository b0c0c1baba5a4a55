#include "profile_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>

#include "terminal.hpp"

namespace anygpu::cli {
namespace {

double ms_per_run(const Profile::Launch& launch) { return launch.median_ms * launch.calls; }

std::string percent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "-";
}

std::string fixed(double value, int decimals = 3) { return fmt::format("{:.{}f}", value, decimals); }

std::string section(std::string_view title, std::vector<Row> rows) {
  return rows.size() < 2 ? "" : fmt::format("\n{}\n{}", title, table_text(std::move(rows)));
}

std::string devices_section(const Profile& profile) {
  std::vector<Row> rows{{"device", "GFLOP/s", "GB/s", "launch us", "peak MB", "timed by", "name"}};
  for (const Profile::Device& device : profile.devices) {
    const bool is_idle = std::ranges::count(profile.launches, device.id, &Profile::Launch::device) == 0;
    rows.push_back({device.id, fixed(device.ceilings.gflops, 1),
                    fixed(device.ceilings.gigabytes_per_second, 1), fixed(device.ceilings.launch_us, 2),
                    fixed(device.peak_bytes / 1e6, 1),
                    is_idle                 ? "-"
                    : device.has_timestamps ? "device timestamps"
                                            : "host clock, fenced (no timestamps)",
                    device.name});
  }
  return section("Ceilings and memory", std::move(rows));
}

std::string parts_section(const Profile& profile) {
  std::vector<Row> rows{{"part", "first count", "first ms", "warm ms", "of warm"}};
  for (const Profile::Part& part : profile.parts) {
    rows.push_back({part.name, &part == &profile.parts.back() ? "" : fmt::to_string(part.first_count),
                    fixed(part.first_ms), fixed(part.warm_ms), percent(part.warm_ms, profile.warm_ms)});
  }
  rows.push_back({"wall time", "", fixed(profile.first_ms), fixed(profile.warm_ms), "100.0%"});
  return section("Where the time goes", std::move(rows));
}

/// Variants are long and shared, so each is numbered and spelled out once.
class Variants {
 public:
  std::string name_of(const Profile::Launch& launch) {
    const Row row{launch.kernel, launch.device,
                  launch.group_size > 0 ? fmt::to_string(launch.group_size) : "-",
                  launch.variant.empty() ? "-" : launch.variant, registers_and_spills(launch)};
    const auto [entry, is_new] = names_.try_emplace(row);
    if (is_new) {
      entry->second = fmt::format("{}#{}", launch.kernel, rows_.size());
      rows_.emplace_back(row)[0] = entry->second;
    }
    return entry->second;
  }

  std::string text() const { return section("Kernels", rows_); }

 private:
  std::map<Row, std::string> names_;
  std::vector<Row> rows_{{"kernel", "device", "group", "variant", "registers and spills"}};
};

std::string launches_section(const Profile& profile, std::size_t top, double total_ms) {
  const std::size_t all = profile.launches.size();
  const std::size_t shown = top == 0 ? all : std::min(top, all);
  Variants variants;
  std::vector<Row> rows{{"time", "median ms", "spread", "calls", "MFLOP", "MB", "of ceiling", "bound",
                         "kernel", "groups", "shapes", "nodes"}};
  for (const Profile::Launch& launch : std::span(profile.launches).first(shown)) {
    rows.push_back({percent(ms_per_run(launch), total_ms), fixed(launch.median_ms), fixed(launch.spread_ms),
                    fmt::format("{:g}", launch.calls), fixed(launch.flops / 1e6, 2),
                    fixed(launch.bytes / 1e6, 2), percent(launch.share, 1), launch.bound,
                    variants.name_of(launch), launch.groups > 0 ? fmt::to_string(launch.groups) : "-",
                    launch.shapes,
                    fmt::format("{}{}", launch.is_helper ? "for " : "", fmt::join(launch.nodes, ", "))});
  }
  return section(shown == all ? "Launches, worst first"
                              : fmt::format("Launches, the worst {} of {} (--top 0 prints all)", shown, all),
                 std::move(rows)) +
         variants.text();
}

std::string ops_section(const Profile& profile, double total_ms) {
  std::map<std::string, LaunchSum> by_op;
  for (const Profile::Launch& launch : profile.launches) by_op[launch.op].add(launch);
  std::vector<std::pair<std::string, LaunchSum>> sums(by_op.begin(), by_op.end());
  std::ranges::stable_sort(sums, std::greater(), [](const auto& entry) { return entry.second.ms; });
  std::vector<Row> rows{{"op", "time", "ms", "launches", "MFLOP", "of ceiling"}};
  for (const auto& [op, sum] : sums) {
    rows.push_back({op, percent(sum.ms, total_ms), fixed(sum.ms), fmt::format("{:g}", sum.calls),
                    fixed(sum.flops / 1e6, 2), percent(sum.least_ms, sum.ms)});
  }
  return section("By op", std::move(rows));
}

std::string fallbacks_section(const Profile& profile) {
  std::vector<Row> rows{{"node", "op", "device", "reason"}};
  for (const auto& [node, op, device, reason] : profile.fallbacks) rows.push_back({node, op, device, reason});
  return section("Fallbacks", std::move(rows));
}

}  // namespace

/// Drivers name their statistics freely. The page and the JSON have them all.
std::string registers_and_spills(const Profile::Launch& launch) {
  static const std::regex wanted("register|gpr|spill|scratch|local memory", std::regex::icase);
  Row found;
  for (const auto& [name, value] : launch.statistics) {
    if (std::regex_search(name, wanted)) found.push_back(fmt::format("{}: {}", name, value));
  }
  return found.empty() ? "-" : fmt::to_string(fmt::join(found, ", "));
}

void LaunchSum::add(const Profile::Launch& launch) {
  calls += launch.calls;
  ms += ms_per_run(launch);
  least_ms += launch.share * ms_per_run(launch);
  flops += static_cast<double>(launch.flops) * launch.calls;
  bytes += static_cast<double>(launch.bytes) * launch.calls;
}

LaunchSum sum_of(const std::vector<Profile::Launch>& launches) {
  LaunchSum sum;
  for (const Profile::Launch& launch : launches) sum.add(launch);
  return sum;
}

std::string profile_text(const Profile& profile, std::size_t top) {
  const double total_ms = sum_of(profile.launches).ms;
  return fmt::format("{} on {}: {:.3f} ms for a warm run (mean of {}), {:.1f} ms to the first result\n",
                     printable(profile.model), profile.devices[0].id, profile.warm_ms, profile.runs,
                     profile.first_ms) +
         launches_section(profile, top, total_ms) + ops_section(profile, total_ms) +
         fallbacks_section(profile) + parts_section(profile) + devices_section(profile);
}

}  // namespace anygpu::cli

#include "profile/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <numeric>

namespace anygpu::detail {
namespace {

/// The settings that are not zero, such as "tile_rows=6". The group size has a field of its own.
std::string variant_of(const KernelVariant& kernel) {
  std::vector<std::string> settings;
  for (const Macro& macro : kernel.settings) {
    if (macro.body == "0" || macro.name == "GROUP_SIZE") continue;
    if (macro.name == "TYPE" && kernel.name == "map") continue;  // Only its epilogue has types.
    std::string& setting = settings.emplace_back(fmt::format("{}={}", macro.name, macro.body));
    std::ranges::transform(setting, setting.begin(), [](unsigned char c) { return std::tolower(c); });
  }
  return fmt::to_string(fmt::join(settings, " "));
}

/// Without the axes of size one, of which a convolution has many.
std::string shapes_text(Shape shape) {
  std::erase(shape, 1);
  return shape.empty() ? "1" : fmt::to_string(fmt::join(shape, "x"));
}

std::string shapes_text(const std::vector<Shape>& shapes) {
  std::vector<std::string> inputs;
  for (std::size_t i = 0; i + 1 < shapes.size(); ++i) inputs.push_back(shapes_text(shapes[i]));
  return fmt::format("{}{}{}", fmt::join(inputs, ", "), inputs.empty() ? "" : " -> ",
                     shapes_text(shapes.back()));
}

std::int64_t groups_of(const Launch& launch) {
  return std::reduce(launch.groups.begin(), launch.groups.end(), std::int64_t{1},
                     std::multiplies<std::int64_t>());
}

}  // namespace

Profile::Launch describe_step(const Step& step) {
  const Workload& workload = step.workload;
  const auto* launch = std::get_if<Launch>(&step.work);
  return {.is_helper = workload.is_helper,
          .kernel = launch ? launch->kernel.name : std::string(workload.primitive),
          .variant = launch ? variant_of(launch->kernel) : "",
          .shapes = shapes_text(workload.shapes),
          .group_size = launch ? static_cast<int>(launch->group_size) : 0,
          .groups = launch ? groups_of(*launch) : 0,
          .flops = workload.flops,
          .bytes = workload.bytes};
}

}  // namespace anygpu::detail

#include "statistics.hpp"

#include <cmath>

namespace anygpu::detail::vulkan {
namespace {

double number_of(const vk::PipelineExecutableStatisticKHR& statistic) {
  using Format = vk::PipelineExecutableStatisticFormatKHR;
  switch (statistic.format) {
    case Format::eBool32: return statistic.value.b32;
    case Format::eInt64: return static_cast<double>(statistic.value.i64);
    case Format::eUint64: return static_cast<double>(statistic.value.u64);
    default: return statistic.value.f64;
  }
}

}  // namespace

Statistics statistics_of(const vk::raii::Device& device, vk::Pipeline pipeline) {
  Statistics statistics;
  // A driver may keep one executable for each subgroup width. The first stands for all.
  if (device.getPipelineExecutablePropertiesKHR({.pipeline = pipeline}).empty()) return statistics;
  for (const auto& statistic : device.getPipelineExecutableStatisticsKHR({.pipeline = pipeline})) {
    if (const double number = number_of(statistic); std::isfinite(number))
      statistics.emplace(statistic.name.data(), number);
  }
  return statistics;
}

void log_pipeline(const KernelVariant& kernel, const Statistics& statistics) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : statistics) fields.push_back(fmt::format("{:?}: {}", name, value));
  fmt::print(stderr, "anygpu: pipeline: {{\"kernel\": {:?}, \"statistics\": {{{}}}}}\n", kernel.name,
             fmt::join(fields, ", "));
}

}  // namespace anygpu::detail::vulkan

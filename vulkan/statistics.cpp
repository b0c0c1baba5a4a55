#include "statistics.hpp"

#include <cmath>

#include <nlohmann/json.hpp>

#include "os/environment.hpp"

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

/// Empty if the driver shows none. Mesa's drivers call it "Assembly" or "Final Assembly".
std::string assembly_of(const vk::raii::Device& device, vk::Pipeline pipeline) {
  if (device.getPipelineExecutablePropertiesKHR({.pipeline = pipeline}).empty()) return {};
  const vk::PipelineExecutableInfoKHR executable{.pipeline = pipeline};
  auto forms = device.getPipelineExecutableInternalRepresentationsKHR(executable);
  const auto assembly = std::ranges::find_if(forms, [](const auto& form) {
    return form.isText && std::string_view(form.name.data()).ends_with("Assembly");
  });
  if (assembly == forms.end()) return {};
  // That gave only the sizes. The C++ wrapper has no way to pass a buffer for the text.
  std::vector<char> text(assembly->dataSize + 1);
  assembly->pData = text.data();
  auto count = static_cast<std::uint32_t>(forms.size());
  const VkResult result = device.getDispatcher()->vkGetPipelineExecutableInternalRepresentationsKHR(
      *device, reinterpret_cast<const VkPipelineExecutableInfoKHR*>(&executable), &count,
      reinterpret_cast<VkPipelineExecutableInternalRepresentationKHR*>(forms.data()));
  return result == VK_SUCCESS ? text.data() : "";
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

PipelineLog::PipelineLog(bool driver_has_statistics) {
  const std::optional<std::string> setting = os::environment("ANYGPU_PIPELINE_LOG");
  is_on_ = setting.has_value();
  if (!is_on_ || !driver_has_statistics) return;
  flags_ = vk::PipelineCreateFlagBits::eCaptureStatisticsKHR;
  if (setting == "assembly") flags_ |= vk::PipelineCreateFlagBits::eCaptureInternalRepresentationsKHR;
}

void PipelineLog::write(const KernelVariant& kernel, const vk::raii::Device& device,
                        vk::Pipeline pipeline) const {
  if (!is_on_) return;
  nlohmann::json entry{{"kernel", kernel.name},
                       {"settings", nlohmann::json::object()},
                       {"statistics", flags_ ? statistics_of(device, pipeline) : Statistics()}};
  for (const Macro& macro : kernel.settings) entry["settings"][macro.name] = macro.body;
  if (flags_ & vk::PipelineCreateFlagBits::eCaptureInternalRepresentationsKHR)
    entry["assembly"] = assembly_of(device, pipeline);
  fmt::print(stderr, "anygpu: pipeline: {}\n",
             entry.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

}  // namespace anygpu::detail::vulkan

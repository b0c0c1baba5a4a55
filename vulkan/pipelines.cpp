#include "pipelines.hpp"

#include <set>

#include "base/span.hpp"
#include "base/watched_run.hpp"
#include "device/compile_jobs.hpp"
#include "device/kernel_source.hpp"
#include "glsl.hpp"
#include "spirv.hpp"
#include "statistics.hpp"

namespace anygpu::detail::vulkan {
namespace {

vk::raii::DescriptorSetLayout set_layout_for(const vk::raii::Device& device, const Launch& launch) {
  std::vector<vk::DescriptorSetLayoutBinding> bindings;
  const auto add = [&](vk::DescriptorType type) {
    bindings.push_back(
        {static_cast<std::uint32_t>(bindings.size()), type, 1, vk::ShaderStageFlagBits::eCompute});
  };
  add(vk::DescriptorType::eUniformBuffer);
  for (const Launch::Binding& binding : launch.bindings) add(descriptor_type(binding));
  return {device,
          {.bindingCount = static_cast<std::uint32_t>(bindings.size()), .pBindings = bindings.data()}};
}

/// Without a flag that allows others, a subgroup has the size that the device reports.
vk::PipelineShaderStageCreateInfo stage_for(const Launch& launch, vk::ShaderModule module) {
  return {.flags = launch.needs_full_subgroups ? vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups
                                               : vk::PipelineShaderStageCreateFlags(),
          .stage = vk::ShaderStageFlagBits::eCompute,
          .module = module,
          .pName = "main"};
}

std::string source_for(KernelVariant kernel, const FoundDevice& device) {
  if (device.keeps_special_floats) kernel.settings.push_back({"KEEPS_SPECIAL_FLOATS", "1"});
  if (device.keeps_special_doubles) kernel.settings.push_back({"KEEPS_SPECIAL_DOUBLES", "1"});
  if (device.keeps_special_halves) kernel.settings.push_back({"KEEPS_SPECIAL_HALVES", "1"});
  if (device.rounds_halves_to_nearest) kernel.settings.push_back({"ROUNDS_HALVES_TO_NEAREST", "1"});
  return kernel_source(kernel, glsl);
}

std::string identity_of(const FoundDevice& device) {
  const vk::PhysicalDeviceProperties properties = device.physical.getProperties();
  return fmt::format("{} {} {} {}", device.capabilities.info.driver, properties.vendorID, properties.deviceID,
                     fmt::join(properties.pipelineCacheUUID, ","));
}

}  // namespace

void Pipelines::build_all(std::span<const Launch* const> launches) {
  std::set<KernelVariant> missing;
  std::vector<CompileJob> jobs;
  for (const Launch* launch : launches) {
    if (!find(launch->kernel) && missing.insert(launch->kernel).second)
      jobs.push_back({1, [this, launch] { pipeline_for(*launch); }});
  }
  report_kernels(jobs.size(), 0);
  if (!jobs.empty()) run_compile_jobs(jobs, compile_threads());
}

const Pipeline* Pipelines::find(const KernelVariant& kernel) {
  const std::scoped_lock lock(mutex_);
  const auto found = built_.find(kernel);
  return found == built_.end() ? nullptr : &found->second;
}

const Pipeline& Pipelines::pipeline_for(const Launch& launch) {
  if (const Pipeline* found = find(launch.kernel)) return *found;
  try {
    Pipeline pipeline = build(launch);
    const std::scoped_lock lock(mutex_);
    return built_.emplace(launch.kernel, std::move(pipeline)).first->second;
  } catch (const vk::Error& error) {
    const std::string& id = context_.found().capabilities.info.id;
    throw CompileError(
        id, fmt::format("{} could not compile the {} shader: {}", id, launch.kernel.name, error.what()));
  } catch (const Error&) {
    rethrow_within(fmt::format("the {} shader", launch.kernel.name));
  }
}

// From a pipeline of their own, since capturing them can bypass the driver's cache.
const Statistics& Pipelines::statistics_for(const Launch& launch) {
  const vk::PipelineLayout layout = *pipeline_for(launch).layout;
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = statistics_.try_emplace(launch.kernel);
  if (!is_new || !context_.found().has_statistics) return entry->second;
  const vk::raii::Device& device = context_.device();
  const std::vector<std::uint32_t> spirv = spirv_of(source_for(launch.kernel, context_.found()));
  const vk::raii::ShaderModule module(device,
                                      {.codeSize = std::span(spirv).size_bytes(), .pCode = spirv.data()});
  const vk::raii::Pipeline pipeline(
      device, nullptr,
      vk::ComputePipelineCreateInfo{.flags = vk::PipelineCreateFlagBits::eCaptureStatisticsKHR,
                                    .stage = stage_for(launch, *module),
                                    .layout = layout});
  return entry->second = statistics_of(device, *pipeline);
}

std::vector<std::uint32_t> Pipelines::spirv_of(const std::string& source) const {
  if (const auto bytes = cache_.load(source)) {
    std::vector<std::uint32_t> spirv(bytes->size() / sizeof(std::uint32_t));
    std::memcpy(spirv.data(), bytes->data(), std::span(spirv).size_bytes());
    return spirv;
  }
  std::vector<std::uint32_t> spirv = compile_glsl(source);
  cache_.store(source, std::as_bytes(std::span(spirv)));
  return spirv;
}

Pipeline Pipelines::build(const Launch& launch) const {
  Span span(Activity::cache_hit, launch.kernel.name);
  const vk::raii::Device& device = context_.device();
  const std::string source = source_for(launch.kernel, context_.found());
  const std::vector<std::uint32_t> spirv = spirv_of(source);
  check_spirv(spirv, context_.found().capabilities);
  const vk::raii::ShaderModule module(device,
                                      {.codeSize = std::span(spirv).size_bytes(), .pCode = spirv.data()});

  const std::string key = context_.found().capabilities.info.name + '\n' + source;
  const std::string driver = identity_of(context_.found());
  const PipelineLog log(context_.found().has_statistics);
  const std::vector<std::byte> saved =
      (log.is_on() ? std::nullopt : cache_.load(key, driver)).value_or(std::vector<std::byte>());
  const vk::raii::PipelineCache driver_cache(device,
                                             {.initialDataSize = saved.size(), .pInitialData = saved.data()});

  vk::raii::DescriptorSetLayout set_layout = set_layout_for(device, launch);
  vk::raii::PipelineLayout layout(device, {.setLayoutCount = 1, .pSetLayouts = &*set_layout});
  vk::raii::Pipeline pipeline(
      device, driver_cache,
      vk::ComputePipelineCreateInfo{
          .flags = log.flags(), .stage = stage_for(launch, *module), .layout = *layout});
  log.write(launch.kernel, device, *pipeline);
  context_.set_name(*pipeline, "anygpu " + launch.kernel.name);
  if (saved.empty()) span.change_to(Activity::compile);
  // Asked for a cache with captured assembly in it, Mesa's driver for Mali can answer "incomplete" for ever.
  if (saved.empty() && !log.is_on()) {
    const std::vector<std::uint8_t> compiled = driver_cache.getData();
    cache_.store(key, std::as_bytes(std::span(compiled)), driver);
  }
  return {std::move(set_layout), std::move(layout), std::move(pipeline)};
}

}  // namespace anygpu::detail::vulkan

#include "recording.hpp"

#include <cstring>
#include <utility>

#include "device/hazards.hpp"
#include "device/limits.hpp"
#include "stream.hpp"

namespace anygpu::detail::vulkan {
namespace {

std::size_t param_bytes(const Command& command) {
  return round_up(std::ssize(std::get<Launch>(*command.work).params) * 4, array_alignment);
}

std::size_t total_param_bytes(std::span<const Command> commands) {
  std::size_t total = 256;
  for (const Command& command : commands) total += param_bytes(command);
  return total;
}

vk::raii::DescriptorPool pool_for(const vk::raii::Device& device, std::span<const Command> commands) {
  const auto sets = static_cast<std::uint32_t>(commands.size() + 1);
  std::uint32_t bindings = 1;
  for (const Command& command : commands) bindings += command.ranges.size();
  const std::array<vk::DescriptorPoolSize, 3> sizes{{{vk::DescriptorType::eUniformBuffer, sets},
                                                     {vk::DescriptorType::eStorageBuffer, bindings},
                                                     {vk::DescriptorType::eUniformTexelBuffer, bindings}}};
  return {device, {.maxSets = sets, .poolSizeCount = sizes.size(), .pPoolSizes = sizes.data()}};
}

/// The shaders decode all but the two float forms themselves.
vk::Format texel_format(DataType form, bool is_vector) {
  using enum vk::Format;
  if (form == DataType::float32) return is_vector ? eR32G32B32A32Sfloat : eR32Sfloat;
  if (form == DataType::float16) return is_vector ? eR16G16B16A16Sfloat : eR16Sfloat;
  if (bits_of(form) == 8) return is_vector ? eR8G8B8A8Uint : eR8Uint;
  if (bits_of(form) == 16) return is_vector ? eR16G16B16A16Uint : eR16Uint;
  return is_vector ? eR32G32B32A32Uint : eR32Uint;
}

}  // namespace

VulkanRecording::VulkanRecording(Backend& backend, const Context& context, Pipelines& pipelines,
                                 std::span<const Command> commands, bool timed)
    : device_(context.device()),
      pipelines_(pipelines),
      params_(backend.allocate(total_param_bytes(commands))),
      packed_params_(params_->size()),
      descriptors_(pool_for(device_, commands)),
      commands_(context, context.is_adopted()) {
  if (timed) timestamps_.emplace(context, commands_, commands.size());
  std::size_t offset = 0;
  Hazards hazards;
  for (const Command& command : commands) {
    const auto& launch = std::get<Launch>(*command.work);
    check_limits(launch, command.ranges, context.found().capabilities);
    // A timed launch would otherwise overlap with its neighbour.
    if (hazards.needs_barrier(launch, command.ranges) || timed) commands_.barrier();
    std::memcpy(&packed_params_[offset], launch.params.data(), std::span(launch.params).size_bytes());

    const Pipeline& pipeline = pipelines.pipeline_for(launch);
    const vk::DescriptorSet set = describe(pipeline, command, offset);
    commands_->bindPipeline(vk::PipelineBindPoint::eCompute, *pipeline.pipeline);
    commands_->bindDescriptorSets(vk::PipelineBindPoint::eCompute, *pipeline.layout, 0, set, {});
    dispatch(launch, command.label);
    offset += param_bytes(command);
  }
  commands_.barrier();
  commands_->end();
}

void VulkanRecording::submit(Stream& stream) {
  if (!std::exchange(are_params_uploaded_, true)) stream.upload(packed_params_, {params_.get(), 0});
  for (VulkanBuffer* buffer : written_) buffer->forget_prefetched();
  guarded([&] { own(stream).add_launches(commands_.handle()); });
}

Timings VulkanRecording::timings() const {
  return guarded([&] { return timestamps_ ? timestamps_->read() : Timings(); });
}

Statistics VulkanRecording::statistics(std::size_t command) const {
  return guarded([&] { return pipelines_.statistics_for(*launches_[command]); });
}

void VulkanRecording::dispatch(const Launch& launch, const std::string& label) {
  launches_.push_back(&launch);
  commands_.begin_label(label.empty() ? launch.kernel.name : launch.kernel.name + ": " + label);
  if (timestamps_) timestamps_->write(commands_);
  commands_->dispatch(launch.groups[0], launch.groups[1], launch.groups[2]);
  if (timestamps_) timestamps_->write(commands_);
  commands_.end_label();
}

/// The pool frees the set.
vk::DescriptorSet VulkanRecording::describe(const Pipeline& pipeline, const Command& command,
                                            std::size_t param_offset) {
  const vk::DescriptorSet set = (*device_).allocateDescriptorSets(
      {.descriptorPool = *descriptors_, .descriptorSetCount = 1, .pSetLayouts = &*pipeline.set_layout},
      *device_.getDispatcher())[0];
  std::uint32_t slot = 0;
  const auto write = [&](vk::DescriptorType type, const vk::DescriptorBufferInfo& range,
                         vk::BufferView view) {
    device_.updateDescriptorSets(vk::WriteDescriptorSet{.dstSet = set,
                                                        .dstBinding = slot++,
                                                        .descriptorCount = 1,
                                                        .descriptorType = type,
                                                        .pBufferInfo = &range,
                                                        .pTexelBufferView = &view},
                                 {});
  };
  write(vk::DescriptorType::eUniformBuffer, {own(*params_).handle(), param_offset, param_bytes(command)}, {});
  for (std::size_t i = 0; i < command.ranges.size(); ++i) {
    const Launch::Binding& binding = std::get<Launch>(*command.work).bindings[i];
    if (binding.is_written) written_.insert(&own(*command.ranges[i].buffer));
    const vk::DescriptorBufferInfo range{own(*command.ranges[i].buffer).handle(),
                                         command.ranges[i].offset + binding.first_byte, binding.bytes};
    write(descriptor_type(binding), range,
          binding.texel_lanes > 0 ? texel_view(range, binding) : vk::BufferView());
  }
  return set;
}

vk::BufferView VulkanRecording::texel_view(const vk::DescriptorBufferInfo& range,
                                           const Launch::Binding& binding) {
  const vk::Format format = texel_format(binding.form, binding.texel_lanes == 4);
  return *views_.emplace_back(
      device_, vk::BufferViewCreateInfo{
                   .buffer = range.buffer, .format = format, .offset = range.offset, .range = range.range});
}

}  // namespace anygpu::detail::vulkan

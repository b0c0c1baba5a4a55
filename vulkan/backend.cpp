#include <optional>

#include "device/drivers.hpp"
#include "device/hazards.hpp"
#include "device/limits.hpp"
#include "memory.hpp"
#include "pipelines.hpp"
#include "timestamps.hpp"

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

/// One command buffer. Parameters go in a uniform buffer, since 128 bytes of push constants are too few.
class VulkanRecording final : public Recording {
 public:
  VulkanRecording(Context& context, Pipelines& pipelines, BufferPtr params, std::span<const Command> commands,
                  bool timed = false)
      : device_(context.device()),
        pipelines_(pipelines),
        params_(std::move(params)),
        descriptors_(pool_for(device_, commands)),
        commands_(context) {
    if (timed) timestamps_.emplace(context, commands_, commands.size());
    std::vector<std::byte> packed(params_->size());
    std::size_t offset = 0;
    Hazards hazards;
    for (const Command& command : commands) {
      const auto& launch = std::get<Launch>(*command.work);
      check_limits(launch, command.ranges, context.found().capabilities);
      // A timed launch would otherwise overlap with its neighbour.
      if (hazards.needs_barrier(launch, command.ranges) || timed) commands_.barrier();
      std::memcpy(&packed[offset], launch.params.data(), std::span(launch.params).size_bytes());

      const Pipeline& pipeline = pipelines.pipeline_for(launch);
      const vk::DescriptorSet set = describe(pipeline, command, offset);
      commands_->bindPipeline(vk::PipelineBindPoint::eCompute, *pipeline.pipeline);
      commands_->bindDescriptorSets(vk::PipelineBindPoint::eCompute, *pipeline.layout, 0, set, {});
      dispatch(launch, command.label);
      offset += param_bytes(command);
    }
    commands_.barrier();
    commands_->end();
    params_->write(0, packed);
  }

  void submit() override {
    guarded([&] { commands_.submit(); });
  }

  Timings timings() const override {
    return guarded([&] { return timestamps_ ? timestamps_->read() : Timings(); });
  }

  Statistics statistics(std::size_t command) const override {
    return guarded([&] { return pipelines_.statistics_for(*launches_[command]); });
  }

 private:
  void dispatch(const Launch& launch, const std::string& label) {
    launches_.push_back(&launch);
    commands_.begin_label(label.empty() ? launch.kernel.name : launch.kernel.name + ": " + label);
    if (timestamps_) timestamps_->write(commands_);
    commands_->dispatch(launch.groups[0], launch.groups[1], 1);
    if (timestamps_) timestamps_->write(commands_);
    commands_.end_label();
  }

  /// The pool frees the set.
  vk::DescriptorSet describe(const Pipeline& pipeline, const Command& command, std::size_t param_offset) {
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
    write(vk::DescriptorType::eUniformBuffer,
          {static_cast<VulkanBuffer&>(*params_).handle(), param_offset, param_bytes(command)}, {});
    for (std::size_t i = 0; i < command.ranges.size(); ++i) {
      const Launch::Binding& binding = std::get<Launch>(*command.work).bindings[i];
      const vk::DescriptorBufferInfo range{static_cast<VulkanBuffer&>(*command.ranges[i].buffer).handle(),
                                           command.ranges[i].offset + binding.first_byte, binding.bytes};
      write(descriptor_type(binding), range,
            binding.texel_lanes > 0 ? texel_view(range, binding) : vk::BufferView());
    }
    return set;
  }

  vk::BufferView texel_view(const vk::DescriptorBufferInfo& range, const Launch::Binding& binding) {
    using enum vk::Format;
    const bool is_vector = binding.texel_lanes == 4;
    const vk::Format format = binding.element_size == 2 ? (is_vector ? eR16G16B16A16Sfloat : eR16Sfloat)
                                                        : (is_vector ? eR32G32B32A32Sfloat : eR32Sfloat);
    return *views_.emplace_back(
        device_, vk::BufferViewCreateInfo{
                     .buffer = range.buffer, .format = format, .offset = range.offset, .range = range.range});
  }

  const vk::raii::Device& device_;
  Pipelines& pipelines_;
  std::vector<const Launch*> launches_;
  std::optional<Timestamps> timestamps_;
  std::vector<vk::raii::BufferView> views_;
  BufferPtr params_;
  vk::raii::DescriptorPool descriptors_;
  CommandList commands_;
};

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(std::size_t index, const DeviceOptions& options, MemoryPath path)
      : context_(index, options.low_priority),
        pipelines_(context_, options.cache_dir),
        always_flushes_(path == MemoryPath::flushed) {
    if (path == MemoryPath::staged || (path == MemoryPath::best && context_.found().capabilities.is_discrete))
      staging_.emplace(context_);
  }

  const Capabilities& capabilities() const override { return context_.found().capabilities; }

  BufferPtr allocate(std::size_t bytes) override {
    return guarded([&] {
      return std::make_shared<VulkanBuffer>(shared_from_this(), context_, staging_ ? &*staging_ : nullptr,
                                            always_flushes_, bytes);
    });
  }

  std::unique_ptr<Recording> prepare(std::span<const Command> commands) override {
    return guarded([&] {
      return std::make_unique<VulkanRecording>(context_, pipelines_, allocate(total_param_bytes(commands)),
                                               commands);
    });
  }

  std::unique_ptr<Recording> prepare_timed(std::span<const Command> commands) override {
    if (timestamp_bits(context_) == 0) return Backend::prepare_timed(commands);
    return guarded([&] {
      return std::make_unique<VulkanRecording>(context_, pipelines_, allocate(total_param_bytes(commands)),
                                               commands, true);
    });
  }

  void finish() override {
    guarded([&] { context_.wait(); });
  }

 private:
  Context context_;
  Pipelines pipelines_;
  std::optional<Staging> staging_;
  bool always_flushes_;
};

}  // namespace

BackendPtr open_device(std::size_t index, const DeviceOptions& options) {
  return open_device(index, options, MemoryPath::best);
}

BackendPtr open_device(std::size_t index, const DeviceOptions& options, MemoryPath path) {
  return guarded([&] { return std::make_shared<VulkanBackend>(index, options, path); });
}

}  // namespace anygpu::detail::vulkan

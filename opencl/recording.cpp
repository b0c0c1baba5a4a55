#include "recording.hpp"

#include "device/limits.hpp"
#include "stream.hpp"
#include "timer.hpp"

namespace anygpu::detail::opencl {
namespace {

cl_mem memory_of(const BufferRange& range) { return own(*range.buffer).handle(); }

}  // namespace

OpenClRecording::OpenClRecording(Compiler& compiler, std::span<const Command> commands,
                                 cl_command_queue profiling_queue)
    : profiling_queue_(profiling_queue) {
  std::set<KernelVariant> variants;
  for (const auto& [work, ranges, label] : commands) {
    const auto* launch = std::get_if<Launch>(work);
    if (!launch) continue;
    check_limits(*launch, ranges, compiler.device().capabilities);
    variants.insert(launch->kernel);
  }
  compiler.build(variants);
  for (const Command& command : commands) {
    if (const auto* launch = std::get_if<Launch>(command.work)) {
      work_.emplace_back(prepared(*launch, command.ranges, compiler));
      continue;
    }
    const auto place = [&](std::size_t i) {
      return LibraryGemm::Place{memory_of(command.ranges[i]), command.ranges[i].offset};
    };
    written_.insert(&own(*command.ranges[2].buffer));
    work_.emplace_back(LibraryGemm(std::get<Instruction>(*command.work), {place(0), place(1), place(2)}));
  }
}

OpenClRecording::Prepared OpenClRecording::prepared(const Launch& launch, std::span<const BufferRange> ranges,
                                                    Compiler& compiler) {
  Owned<cl_kernel> kernel = compiler.kernel_for(launch);
  std::vector<std::int32_t> params = launch.params;
  for (cl_uint i = 0; i < ranges.size(); ++i) {
    const Launch::Binding& binding = launch.bindings[i];
    if (binding.is_written) written_.insert(&own(*ranges[i].buffer));
    cl_mem memory =
        binding.texel_lanes > 0 ? image_over(binding, ranges[i], compiler.context()) : memory_of(ranges[i]);
    check(cl().SetKernelArg(kernel.get(), i, sizeof(cl_mem), static_cast<const void*>(&memory)),
          "bind a buffer");
    // Whole buffers are bound, because sub-buffers are faulty on some drivers.
    const std::size_t first = (ranges[i].offset + binding.first_byte) * 8 / bits_of(binding.form);
    check_limit("elements in a buffer", first + (binding.bytes - read_slack) * 8 / bits_of(binding.form),
                INT32_MAX, compiler.device().capabilities);
    params[binding.offset_param] += static_cast<std::int32_t>(first);
  }
  check(cl().SetKernelArg(kernel.get(), ranges.size(), std::span(params).size_bytes(), params.data()),
        "set parameters");
  return {std::move(kernel),
          {std::size_t{launch.groups[0]} * launch.group_size, launch.groups[1]},
          {launch.group_size, 1}};
}

cl_mem OpenClRecording::image_over(const Launch::Binding& binding, const BufferRange& range,
                                   cl_context context) {
  const cl_channel_type channel = binding.form == DataType::float32   ? CL_FLOAT
                                  : binding.form == DataType::float16 ? CL_HALF_FLOAT
                                                                      : CL_UNSIGNED_INT32;
  const cl_image_format format{CL_RGBA, channel};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  shape.image_width = (range.offset + binding.first_byte + binding.bytes) / size_of(binding.form) / 4;
  shape.buffer = memory_of(range);
  return views_
      .emplace_back(create("view a buffer as an image", cl().CreateImage, context, CL_MEM_READ_ONLY, &format,
                           &shape, nullptr))
      .get();
}

void OpenClRecording::Prepared::enqueue(cl_command_queue queue, cl_event* event) const {
  check(cl().EnqueueNDRangeKernel(queue, kernel.get(), 2, nullptr, global.data(), local.data(), 0, nullptr,
                                  event),
        "launch a kernel");
}

void OpenClRecording::submit(Stream& stream) {
  own(stream).begin_submission();
  cl_command_queue queue = own(stream).queue();
  for (OpenClBuffer* buffer : written_) buffer->forget_prefetched(queue);
  if (profiling_queue_) {
    stream.wait();  // Nothing else orders the two queues.
    return run_timed();
  }
  for (const auto& work : work_) std::visit([&](const auto& each) { each.enqueue(queue); }, work);
  check(cl().Flush(queue), "start the queue");
}

Timings OpenClRecording::timings() const { return timings_of(events_); }

void OpenClRecording::run_timed() {
  events_.clear();
  try {
    for (const auto& work : work_) {
      cl_event event = nullptr;
      std::get<Prepared>(work).enqueue(profiling_queue_, &event);
      events_.emplace_back(event);
    }
  } catch (const DeviceError&) {
    cl().Finish(profiling_queue_);  // What was enqueued must not go on after its buffers are reused.
    throw;
  }
  check(cl().Finish(profiling_queue_), "finish its work");
}

}  // namespace anygpu::detail::opencl

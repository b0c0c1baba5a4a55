#include "recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "device/limits.hpp"
#include "stream.hpp"
#include "timer.hpp"

namespace anygpu::detail::opencl {
namespace {

cl_mem memory_of(const BufferRange& range) { return own(*range.buffer).handle(); }

cl_mem image_of(const Launch::Binding& binding, const BufferRange& range, const Capabilities& capabilities) {
  check_limit("bytes from a buffer's start to an image's end",
              range.offset + binding.first_byte + binding.bytes, capabilities.max_textured_bytes,
              capabilities);
  return own(*range.buffer).image(binding.form);
}

/// OpenCL leaves undefined what such an image holds, even where the ranges do not meet.
bool writes_under_its_image(const Launch& launch, std::span<const BufferRange> ranges) {
  for (std::size_t read = 0; read < ranges.size(); ++read) {
    if (launch.bindings[read].texel_lanes == 0) continue;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (launch.bindings[i].is_written && ranges[i].buffer == ranges[read].buffer) return true;
    }
  }
  return false;
}

}  // namespace

OpenClRecording::OpenClRecording(Compiler& compiler, ReplaySource& replay_source,
                                 std::span<const Command> commands, cl_command_queue profiling_queue)
    : replay_source_(replay_source), profiling_queue_(profiling_queue) {
  std::set<KernelVariant> variants;
  for (const auto& [work, ranges, label] : commands) {
    const auto* launch = std::get_if<Launch>(work);
    if (!launch) continue;
    check_limits(*launch, ranges, compiler.device().capabilities);
    if (writes_under_its_image(*launch, ranges)) {
      refusal_ = fmt::format("{}: the {} kernel would read an image of a buffer that it writes",
                             compiler.device().capabilities.info.id, launch->kernel.name);
    }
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
  // CLBlast enqueues its own kernels, and a replay has no event for each launch.
  const auto is_dispatch = [](const auto& work) { return std::holds_alternative<Dispatch>(work); };
  if (work_.size() > 1 && !profiling_queue_ && std::ranges::all_of(work_, is_dispatch))
    allow_replays(commands);
}

// PoCL searches a program's kernels, newest first, for each one that is released.
OpenClRecording::~OpenClRecording() {
  replays_.reset();
  while (!work_.empty()) work_.pop_back();
}

void OpenClRecording::allow_replays(std::span<const Command> commands) {
  for (const auto& work : work_) dispatches_.push_back(&std::get<Dispatch>(work));
  replays_ = std::make_shared<ReplayCache>();
  std::set<Buffer*> buffers;
  for (const Command& command : commands) {
    for (const BufferRange& range : command.ranges) buffers.insert(range.buffer);
  }
  for (Buffer* buffer : buffers) own(*buffer).clear_on_release(replays_);
}

Dispatch OpenClRecording::prepared(const Launch& launch, std::span<const BufferRange> ranges,
                                   Compiler& compiler) {
  Owned<cl_kernel> kernel = compiler.kernel_for(launch);
  std::vector<std::int32_t> params = launch.params;
  for (cl_uint i = 0; i < ranges.size(); ++i) {
    const Launch::Binding& binding = launch.bindings[i];
    if (binding.is_written) written_.insert(&own(*ranges[i].buffer));
    cl_mem memory = binding.texel_lanes > 0 ? image_of(binding, ranges[i], compiler.device().capabilities)
                                            : memory_of(ranges[i]);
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
  Dispatch dispatch{std::move(kernel)};
  dispatch.local.fill(1);
  dispatch.local[0] = launch.group_size;
  std::ranges::transform(launch.groups, dispatch.local, dispatch.global.begin(), std::multiplies());
  return dispatch;
}

void OpenClRecording::submit(Stream& stream) {
  if (!refusal_.empty()) throw DeviceError(refusal_);
  own(stream).begin_submission();
  cl_command_queue queue = own(stream).queue();
  for (OpenClBuffer* buffer : written_) buffer->forget_prefetched(queue);
  if (profiling_queue_) {
    stream.wait();  // Nothing else orders the two queues.
    return run_timed();
  }
  // A replay cannot be enqueued again while it is pending.
  if (!replays_ || own(stream).runs_ahead() || !replays_->enqueue(dispatches_, own(stream), replay_source_)) {
    for (const auto& work : work_) std::visit([&](const auto& each) { each.enqueue(queue); }, work);
  }
  check(cl().Flush(queue), "start the queue");
}

Timings OpenClRecording::timings() const { return timings_of(events_); }

void OpenClRecording::run_timed() {
  events_.clear();
  try {
    for (const auto& work : work_) {
      cl_event event = nullptr;
      std::get<Dispatch>(work).enqueue(profiling_queue_, &event);
      events_.emplace_back(event);
    }
  } catch (const DeviceError&) {
    cl().Finish(profiling_queue_);  // What was enqueued must not go on after its buffers are reused.
    throw;
  }
  check(cl().Finish(profiling_queue_), "finish its work");
}

}  // namespace anygpu::detail::opencl

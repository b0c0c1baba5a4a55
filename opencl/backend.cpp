#include "backend.hpp"

#include <algorithm>

#include "device/drivers.hpp"
#include "os/fork.hpp"
#include "priority.hpp"
#include "recording.hpp"
#include "stream.hpp"

namespace anygpu::detail::opencl {

OpenClBackend::OpenClBackend(FoundDevice device, Owned<cl_context> context,
                             Owned<cl_command_queue> apps_queue, const DeviceOptions& options)
    : device_(std::move(device)),
      context_(std::move(context)),
      apps_queue_(std::move(apps_queue)),
      compiler_(context_.get(), device_, options.cache_dir),
      replay_source_(*this, compiler_, options.cache_dir),
      streams_([this, low_priority = options.low_priority] {
        return std::make_unique<OpenClStream>(apps_queue_
                                                  ? retained(cl().RetainCommandQueue, apps_queue_.get())
                                                  : open_queue(context_.get(), device_, low_priority),
                                              most_submissions_in_flight(device_.capabilities));
      }) {
  streams_.lend();  // A device that can make no queue should fail to open.
}

OpenClBackend::~OpenClBackend() { forget_clblast_programs(); }

BufferPtr OpenClBackend::allocate(std::size_t bytes) {
  return os::make_process_bound<OpenClBuffer>(
      shared_from_this(), context(),
      create("allocate a buffer", cl().CreateBuffer, context(), CL_MEM_READ_WRITE, bytes, nullptr), bytes);
}

BufferPtr OpenClBackend::import_pages(std::span<std::byte> pages, Loan loan) {
  if (property<cl_bool>(device_.handle, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE) return nullptr;
  const cl_mem_flags access = loan == Loan::writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY;
  Owned<cl_mem> memory(
      cl().CreateBuffer(context(), access | CL_MEM_USE_HOST_PTR, pages.size(), pages.data(), nullptr));
  if (!memory) return nullptr;
  return os::make_process_bound<OpenClBuffer>(shared_from_this(), context(), std::move(memory), pages.size(),
                                              loan, pages.data());
}

void OpenClBackend::compile(std::span<const Launch* const> launches) {
  require_own_process();
  std::set<KernelVariant> variants;
  for (const Launch* launch : launches) variants.insert(launch->kernel);
  compiler_.build(variants);
}

RecordingPtr OpenClBackend::prepare(std::span<const Command> commands) {
  require_own_process();
  return os::make_process_bound<OpenClRecording>(compiler_, replay_source_, commands);
}

RecordingPtr OpenClBackend::prepare_timed(std::span<const Command> commands) {
  // CLBlast gives an event only for the last of its kernels.
  const auto is_launch = [](const Command& command) { return std::holds_alternative<Launch>(*command.work); };
  cl_command_queue profiling = profiling_queue_.get(context(), device_.handle);
  if (!profiling || !std::ranges::all_of(commands, is_launch)) return Backend::prepare_timed(commands);
  return os::make_process_bound<OpenClRecording>(compiler_, replay_source_, commands, profiling);
}

StreamPtr OpenClBackend::open_stream() {
  require_own_process();
  return streams_.lend();
}

BackendPtr open_device(std::size_t index, const DeviceOptions& options) {
  FoundDevice device = device_at(find_devices(), "opencl", index);
  Owned<cl_context> context = open_context(device, options.low_priority);
  return os::make_process_bound<OpenClBackend>(std::move(device), std::move(context), nullptr, options);
}

}  // namespace anygpu::detail::opencl

#include "command_buffer.hpp"

#include "extensions.hpp"

namespace anygpu::detail::opencl {
namespace {

// The extension is provisional. In these revisions of Khronos' headers, the five functions below take the
// same arguments; 0.9.5 changed the commands that copy and fill.
constexpr Revision oldest_command_buffers{0, 9, 0};
constexpr Revision newest_command_buffers{0, 9, 8};

constexpr cl_device_info command_buffer_required_queue_properties = 0x12AA;

struct CommandBufferApi {
  using Handle = struct OpaqueCommandBuffer*;
  using SyncPoint = cl_uint;

  Handle (*create)(cl_uint queue_count, const cl_command_queue*, const cl_ulong* properties, cl_int* status);
  cl_int (*add_kernel)(Handle, cl_command_queue, const cl_ulong* properties, cl_kernel, cl_uint axes,
                       const std::size_t* offset, const std::size_t* global, const std::size_t* local,
                       cl_uint wait_count, const SyncPoint* waits, SyncPoint* done, void** mutable_handle);
  cl_int (*finalize)(Handle);
  cl_int (*enqueue)(cl_uint queue_count, cl_command_queue*, Handle, cl_uint wait_count, const cl_event*,
                    cl_event*);
  cl_int (*release)(Handle);
};

class CommandBuffer final : public Replay {
 public:
  CommandBuffer(const CommandBufferApi& api, Dispatches dispatches, cl_command_queue queue)
      : api_(api), handle_(nullptr, api.release) {
    cl_int status = CL_SUCCESS;
    handle_.reset(api.create(1, &queue, nullptr, &status));
    check(status, "create a command buffer");
    // Each waits for the one before, so that the order does not rest on the queue's.
    CommandBufferApi::SyncPoint previous = 0;
    for (cl_uint waits = 0; const Dispatch* dispatch : dispatches) {
      CommandBufferApi::SyncPoint done = 0;
      check(api.add_kernel(handle_.get(), nullptr, nullptr, dispatch->kernel.get(), Dispatch::axes, nullptr,
                           dispatch->global.data(), dispatch->local.data(), waits,
                           waits > 0 ? &previous : nullptr, &done, nullptr),
            "record a kernel");
      previous = done;
      waits = 1;
    }
    check(api.finalize(handle_.get()), "finalize a command buffer");
  }

  bool enqueue(cl_command_queue /*queue*/) override {
    const cl_int status = api_.enqueue(0, nullptr, handle_.get(), 0, nullptr, nullptr);
    // A driver may count it as pending for a moment after its queue has moved on.
    if (status == CL_INVALID_OPERATION) return false;
    check(status, "launch a command buffer");
    return true;
  }

 private:
  CommandBufferApi api_;
  std::unique_ptr<std::remove_pointer_t<CommandBufferApi::Handle>, decltype(CommandBufferApi::release)>
      handle_;
};

}  // namespace

RecordFunction command_buffer_recorder(cl_device_id device) {
  const std::optional<Revision> revision = revision_of(device, "cl_khr_command_buffer");
  if (!revision || *revision < oldest_command_buffers || *revision > newest_command_buffers) return {};
  // A stream's queue has none.
  if (property<cl_command_queue_properties>(device, command_buffer_required_queue_properties) != 0) return {};
  CommandBufferApi api{};
  const bool is_complete = load_extension(device, "clCreateCommandBufferKHR", api.create) &&
                           load_extension(device, "clCommandNDRangeKernelKHR", api.add_kernel) &&
                           load_extension(device, "clFinalizeCommandBufferKHR", api.finalize) &&
                           load_extension(device, "clEnqueueCommandBufferKHR", api.enqueue) &&
                           load_extension(device, "clReleaseCommandBufferKHR", api.release);
  if (!is_complete) return {};
  return [api](Dispatches dispatches, cl_command_queue queue) {
    return std::make_unique<CommandBuffer>(api, dispatches, queue);
  };
}

}  // namespace anygpu::detail::opencl

#include "compiler.hpp"
#include "device/drivers.hpp"
#include "timer.hpp"

namespace anygpu::detail::opencl {
namespace {

class OpenClBuffer final : public Buffer {
 public:
  OpenClBuffer(BackendPtr backend, cl_context context, cl_command_queue queue, std::size_t size)
      : Buffer(std::move(backend), size),
        queue_(queue),
        memory_(create("allocate a buffer", cl().CreateBuffer, context, CL_MEM_READ_WRITE, size, nullptr)) {}

  cl_mem handle() const { return memory_.get(); }

  void write(std::size_t offset, std::span<const std::byte> data) override {
    if (data.empty()) return;
    check(cl().EnqueueWriteBuffer(queue_, handle(), CL_TRUE, offset, data.size(), data.data(), 0, nullptr,
                                  nullptr),
          "upload a tensor");
  }

  void read(std::size_t offset, std::span<std::byte> data) const override {
    if (data.empty()) return;
    check(cl().EnqueueReadBuffer(queue_, handle(), CL_TRUE, offset, data.size(), data.data(), 0, nullptr,
                                 nullptr),
          "download a tensor");
  }

 private:
  cl_command_queue queue_;
  Owned<cl_mem> memory_;
};

/// Whole buffers are bound, because sub-buffers are faulty on some drivers.
std::vector<std::int32_t> params_from_buffer_start(const Launch& launch,
                                                   std::span<const BufferRange> ranges) {
  std::vector<std::int32_t> params = launch.params;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Launch::Binding& binding = launch.bindings[i];
    params[binding.offset_param] +=
        static_cast<std::int32_t>((ranges[i].offset + binding.first_byte) / binding.element_size);
  }
  return params;
}

/// One kernel object for each launch, with its arguments set, so that a replay only enqueues.
class OpenClRecording final : public Recording {
 public:
  OpenClRecording(cl_command_queue queue, Compiler& compiler, std::span<const Command> commands,
                  cl_command_queue profiling_queue = nullptr)
      : queue_(queue), profiling_queue_(profiling_queue) {
    std::set<KernelVariant> variants;
    for (const Command& command : commands) variants.insert(std::get<Launch>(*command.work).kernel);
    compiler.build(variants);
    for (const auto& [work, ranges, label] : commands) {
      const auto& launch = std::get<Launch>(*work);
      Owned<cl_kernel> kernel = compiler.kernel_for(launch.kernel);
      cl_uint argument = 0;
      for (const BufferRange& range : ranges) {
        cl_mem memory = static_cast<OpenClBuffer*>(range.buffer)->handle();
        check(cl().SetKernelArg(kernel.get(), argument++, sizeof(cl_mem), static_cast<const void*>(&memory)),
              "bind a buffer");
      }
      const std::vector<std::int32_t> params = params_from_buffer_start(launch, ranges);
      check(cl().SetKernelArg(kernel.get(), argument, std::span(params).size_bytes(), params.data()),
            "set parameters");
      launches_.push_back({std::move(kernel),
                           {std::size_t{launch.groups[0]} * launch.group_size, launch.groups[1]},
                           {launch.group_size, 1}});
    }
  }

  void submit() override {
    if (profiling_queue_) return run_timed();
    for (const Prepared& launch : launches_) enqueue(launch, queue_, nullptr);
    check(cl().Flush(queue_), "start the queue");
  }

  Timings timings() const override { return timings_of(events_); }

 private:
  struct Prepared {
    Owned<cl_kernel> kernel;
    std::array<std::size_t, 2> global;
    std::array<std::size_t, 2> local;
  };

  static void enqueue(const Prepared& launch, cl_command_queue queue, cl_event* event) {
    check(cl().EnqueueNDRangeKernel(queue, launch.kernel.get(), 2, nullptr, launch.global.data(),
                                    launch.local.data(), 0, nullptr, event),
          "launch a kernel");
  }

  /// Waits on both sides, since nothing else orders the two queues.
  void run_timed() {
    check(cl().Finish(queue_), "finish its work");
    events_.clear();
    for (const Prepared& launch : launches_) {
      cl_event event = nullptr;
      enqueue(launch, profiling_queue_, &event);
      events_.emplace_back(event);
    }
    check(cl().Finish(profiling_queue_), "finish its work");
  }

  cl_command_queue queue_;
  cl_command_queue profiling_queue_;
  std::vector<Prepared> launches_;
  std::vector<Owned<cl_event>> events_;
};

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(FoundDevice device, KernelCache cache)
      : device_(std::move(device)),
        context_(
            create("create a context", cl().CreateContext, nullptr, 1, &device_.handle, nullptr, nullptr)),
        queue_(create("create a queue", cl().CreateCommandQueue, context_.get(), device_.handle, 0)),
        compiler_(context_.get(), device_, std::move(cache)) {}

  const Capabilities& capabilities() const override { return device_.capabilities; }

  BufferPtr allocate(std::size_t bytes) override {
    return std::make_shared<OpenClBuffer>(shared_from_this(), context_.get(), queue_.get(), bytes);
  }

  std::unique_ptr<Recording> prepare(std::span<const Command> commands) override {
    return std::make_unique<OpenClRecording>(queue_.get(), compiler_, commands);
  }

  std::unique_ptr<Recording> prepare_timed(std::span<const Command> commands) override {
    cl_command_queue profiling = profiling_queue_.get(context_.get(), device_.handle);
    if (!profiling) return Backend::prepare_timed(commands);
    return std::make_unique<OpenClRecording>(queue_.get(), compiler_, commands, profiling);
  }

  void finish() override { check(cl().Finish(queue_.get()), "finish its work"); }

 private:
  FoundDevice device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  ProfilingQueue profiling_queue_;
  Compiler compiler_;
};

}  // namespace

BackendPtr open_device(std::size_t index, KernelCache cache) {
  return std::make_shared<OpenClBackend>(find_devices().at(index), std::move(cache));
}

}  // namespace anygpu::detail::opencl

#pragma once

#include <set>
#include <variant>

#include "buffer.hpp"
#include "clblast.hpp"
#include "compiler.hpp"

namespace anygpu::detail::opencl {

/// One kernel object for each launch, with its arguments set, so that a replay only enqueues.
class OpenClRecording final : public Recording {
 public:
  /// With a `profiling_queue`, all the commands must be launches.
  OpenClRecording(Compiler& compiler, std::span<const Command> commands,
                  cl_command_queue profiling_queue = nullptr);

  void submit(Stream& stream) override;
  Timings timings() const override;

 private:
  struct Prepared {
    Owned<cl_kernel> kernel;
    std::array<std::size_t, 2> global;
    std::array<std::size_t, 2> local;

    void enqueue(cl_command_queue queue, cl_event* event = nullptr) const;
  };

  Prepared prepared(const Launch& launch, std::span<const BufferRange> ranges, Compiler& compiler);
  cl_mem image_over(const Launch::Binding& binding, const BufferRange& range, cl_context context);
  void run_timed();

  cl_command_queue profiling_queue_;
  std::set<OpenClBuffer*> written_;
  std::vector<Owned<cl_mem>> views_;
  std::vector<std::variant<Prepared, LibraryGemm>> work_;
  std::vector<Owned<cl_event>> events_;
};

}  // namespace anygpu::detail::opencl

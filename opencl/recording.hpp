#pragma once

#include <set>
#include <variant>

#include "buffer.hpp"
#include "clblast.hpp"
#include "compiler.hpp"
#include "dispatch.hpp"
#include "replay_source.hpp"

namespace anygpu::detail::opencl {

/// One kernel object for each launch, with its arguments set, so that a submission only enqueues. Where the
/// driver can, it takes them all in one call.
class OpenClRecording final : public Recording {
 public:
  /// With a `profiling_queue`, all the commands must be launches.
  OpenClRecording(Compiler& compiler, ReplaySource& replay_source, std::span<const Command> commands,
                  cl_command_queue profiling_queue = nullptr);
  ~OpenClRecording() override;

  void submit(Stream& stream) override;
  Timings timings() const override;

 private:
  Dispatch prepared(const Launch& launch, std::span<const BufferRange> ranges, Compiler& compiler);
  void allow_replays(std::span<const Command> commands);
  void run_timed();

  ReplaySource& replay_source_;
  cl_command_queue profiling_queue_;
  std::set<OpenClBuffer*> written_;
  /// Why it cannot be submitted, if so. It may still have been made to compile its kernels.
  std::string refusal_;
  std::vector<std::variant<Dispatch, LibraryGemm>> work_;
  std::vector<Owned<cl_event>> events_;
  std::vector<const Dispatch*> dispatches_;
  std::shared_ptr<ReplayCache> replays_;  ///< Null unless the work can be replayed.
};

}  // namespace anygpu::detail::opencl

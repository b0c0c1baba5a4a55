#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "memory/device_memory.hpp"
#include "runtime/plan.hpp"

namespace anygpu::detail {

/// A plan with its memory. It records its commands once, and again only when a buffer is replaced.
class Program {
 public:
  /// `memories` match the plan's targets. Both they and the plan must outlive the program.
  Program(const Plan& plan, std::span<DeviceMemory> memories);

  /// Takes and returns buffers in the order of the function's inputs and outputs. Inputs may be on any
  /// device. The work on one device is one chain of submissions, with one wait at its end.
  std::vector<BufferPtr> run(std::span<const BufferPtr> inputs, const NodeLabel& label);

  /// Of the constants that no other program had put on a device.
  std::size_t uploaded_bytes() const { return uploaded_bytes_; }
  /// Of the buffers for inputs and outputs.
  std::size_t buffer_bytes() const;
  /// Lets go of the buffers for inputs and outputs. The next run allocates them again.
  void release_buffers();

 private:
  /// A buffer that commands refer to.
  struct Slot {
    enum Role : std::uint8_t { fixed, arena, input, output };
    Role role;
    int device;
    std::size_t index = 0;  ///< Of the arena's chunk, the input or the output.
    std::size_t bytes = 0;
    /// Outputs alternate, because the caller often still holds the previous one.
    std::array<BufferPtr, 2> owned;
    Buffer* bound = nullptr;
    const std::byte* last_input = nullptr;  ///< Where the caller's input lay.
    bool is_cache = false;                  ///< An input that is written on this device.
    bool is_prefetched = false;             ///< An output is, if the caller read the previous one.
  };

  struct Location {
    std::size_t slot;
    std::size_t offset;
  };

  struct Recorded {
    RecordingPtr recording;
    std::vector<std::uint64_t> buffer_ids;
  };

  /// The latest first. Outputs alternate, and so may states.
  using Recordings = std::vector<Recorded>;

  class Streams;

  void lay_out(int device);
  void add_slot(StorageId storage, Slot slot, std::size_t offset = 0);
  bool is_read_in_place(Slot& slot, const Buffer& input) const;
  void bind(Slot& slot, std::span<const BufferPtr> inputs, std::vector<BufferPtr>& outputs);
  BufferRange range_of(StorageId storage, int device) const;
  void upload(std::span<const BufferPtr> inputs, Streams& streams);
  void submit(const Stage& stage, Recordings& recordings, Streams& streams, const NodeLabel& label);
  void finish(Streams& streams);
  void write_back(std::span<const BufferPtr> inputs) const;
  void check_indices(const NodeLabel& label) const;

  const Plan& plan_;
  std::span<DeviceMemory> memories_;
  std::vector<Slot> slots_;
  std::map<std::pair<StorageId, int>, Location> locations_;
  std::map<int, BufferPtr> faults_;   ///< An IndexFault on each device that gathers.
  std::vector<Recordings> recorded_;  ///< One for each stage.
  std::size_t step_count_ = 0;
  std::size_t uploaded_bytes_ = 0;
  bool last_run_succeeded_ = false;
};

/// Runs a function of constants and returns its one output.
ConstantPtr evaluate(Function function, const BackendPtr& backend, const Target& target);
ConstantPtr evaluate_on_host(Function function);

/// Downloads `count` elements as a constant of one axis.
ConstantPtr download(const Buffer& buffer, DataType form, Index count);

}  // namespace anygpu::detail

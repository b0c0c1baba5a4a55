#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "memory/device_memory.hpp"
#include "runtime/plan.hpp"

namespace anygpu::detail {

/// Work that a device has been given, and that no one has waited for.
struct EnqueuedRun {
  std::vector<std::shared_ptr<const void>> in_use;
  BufferPtr fault;   ///< An IndexFault, if the work gathers.
  StreamPtr stream;  ///< Last, so that it is waited for before the rest is freed.
};

/// Throws InputError if the buffer's IndexFault is set.
void check_index_fault(const Buffer& fault, const NodeLabel& label);

/// A plan with its memory. It records its commands once, and again only when a buffer is replaced.
class Program {
 public:
  /// `memories` match the plan's targets. Both they and the plan must outlive the program.
  Program(const Plan& plan, std::span<DeviceMemory> memories);

  /// In the order of the function's inputs and outputs, and on any device.
  struct Ports {
    std::span<const BufferPtr> inputs;
    std::vector<BufferPtr> outputs = {};  ///< The program supplies those that are null or left out.
  };

  /// Returns the outputs. The work on one device is one chain of submissions, with one wait at its end.
  std::vector<BufferPtr> run(Ports ports, const NodeLabel& label);

  /// Whether all the work and all the ports are on the first device.
  bool can_enqueue(const Ports& ports) const;
  /// Like `run`, but without the wait. The device must be adopted, so that its one queue orders the runs.
  EnqueuedRun enqueue(Ports ports, const NodeLabel& label);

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
    BufferPtr staging;  ///< Stands in for a buffer of the caller's that the device cannot work in.
    Buffer* bound = nullptr;
    Buffer* callers = nullptr;                ///< The input or output that this run was given.
    const std::byte* last_address = nullptr;  ///< Of the previous one.
    bool is_cache = false;                    ///< An input that is written on this device.
    bool is_prefetched = false;               ///< An output is, if the caller read the previous one.

    bool is_staged() const { return callers && bound == staging.get(); }
    bool is_aliased() const { return callers && bound != callers && !is_staged(); }
  };

  struct Location {
    std::size_t slot;
    std::size_t offset;
  };

  struct Recorded {
    RecordingPtr recording;
    std::vector<std::uint64_t> buffer_ids;
  };

  /// The latest first. Outputs alternate, and states and the caller's buffers may take turns.
  using Recordings = std::vector<Recorded>;

  class Streams;

  void lay_out(int device);
  void add_slot(StorageId storage, Slot slot, std::size_t offset = 0);
  void compile();
  Buffer* in_place(Slot& slot, Buffer& callers) const;
  void bind(Slot& slot, Ports& ports);
  BufferRange range_of(StorageId storage, int device) const;
  void start(Ports& ports, Streams& streams, const NodeLabel& label);
  void upload(Streams& streams);
  void submit(const Stage& stage, Recordings& recordings, Streams& streams, const NodeLabel& label);
  void deliver(Streams& streams) const;
  void finish(Streams& streams);
  void write_back() const;

  const Plan& plan_;
  std::span<DeviceMemory> memories_;
  std::vector<Slot> slots_;
  std::map<std::pair<StorageId, int>, Location> locations_;
  std::map<int, BufferPtr> faults_;   ///< An IndexFault on each device that gathers.
  std::vector<Recordings> recorded_;  ///< One for each stage.
  std::size_t step_count_ = 0;
  std::size_t uploaded_bytes_ = 0;
  bool is_compiled_ = false;
  bool last_run_succeeded_ = false;
};

/// Runs a function of constants and returns its one output.
ConstantPtr evaluate(Function function, const BackendPtr& backend, const Target& target);
ConstantPtr evaluate_on_host(Function function);

/// Downloads `count` elements as a constant of one axis.
ConstantPtr download(const Buffer& buffer, DataType form, Index count);

}  // namespace anygpu::detail

#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "anygpu/types/session.hpp"
#include "runtime/datum.hpp"
#include "runtime/recent_plans.hpp"
#include "runtime/registry.hpp"

namespace anygpu::detail {

/// Lowers, plans and records segments, and keeps the recent ones.
class ProgramCache {
 public:
  using Entry = PlannedSegment;

  /// `backends` are in order of preference.
  ProgramCache(const std::vector<BackendPtr>& backends, const SessionOptions& options, bool optimize);

  std::span<const Target> targets() const { return targets_; }

  /// The same values where the first device reads them without a copy, for use in many runs.
  Datum on_device(const Datum& datum);

  /// The entry lasts until the next call.
  Entry& plan(const Model& model, const ModelName& name, const SegmentStart& start);

  /// Puts the entry's constants on their devices, unless they are there.
  Program& load(const Model& model, Entry& entry);

  /// Returns the buffers of the segment's inputs and outputs by storage. If it `may_enqueue` and the program
  /// can, it does not wait for them to be filled.
  std::map<StorageId, BufferPtr> run(const Model& model, Entry& entry, Program::Ports ports,
                                     bool may_enqueue);
  std::size_t runs_begun() const { return runs_begun_; }
  /// For the runs that were enqueued. Throws InputError if one met an index that is out of range.
  void wait();

  MemoryUse memory() const;
  /// Forgets all programs, and frees their memory.
  void release();

  /// Forgets all programs, and plans later ones with simpler kernels, or at last for the other devices. False
  /// if nothing is left to try.
  bool recover_from(const CompileError& error);

 private:
  void warn_of(const Plan& plan, const NodeLabel& label);

  Warn warn_;
  bool optimize_;
  std::vector<Target> targets_;
  std::map<std::string, std::size_t> compile_failures_;  ///< By device.
  std::vector<DeviceMemory> memories_;
  RecentPlans recent_;
  std::set<std::string> warned_nodes_;
  std::size_t runs_begun_ = 0;
  std::map<BufferPtr, NodeLabel> unread_faults_;
  std::deque<EnqueuedRun> enqueued_;  ///< The oldest first.
};

}  // namespace anygpu::detail

#pragma once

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

  /// Takes the buffers of the segment's inputs, and returns those of its inputs and outputs by storage.
  std::map<StorageId, BufferPtr> run(const Model& model, Entry& entry, const std::vector<BufferPtr>& inputs);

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
};

}  // namespace anygpu::detail

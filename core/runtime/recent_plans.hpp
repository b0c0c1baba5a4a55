#pragma once

#include <list>
#include <map>
#include <tuple>

#include "anygpu/types/session.hpp"
#include "runtime/premises.hpp"
#include "runtime/program.hpp"

namespace anygpu::detail {

/// Tells apart the models that a cache sees: an address that outlives it, and a number for each model that is
/// made on that object's behalf.
using ModelName = std::pair<const void*, std::size_t>;

/// A segment that is planned for one set of shapes.
struct PlannedSegment {
  Segment segment;
  Plan plan;
  std::unique_ptr<Program> program;  ///< Made at the first run.
};

/// Keeps the latest plans of every segment, however many segments there are, and as many older ones as fit a
/// budget of bytes. A segment's weights thus stay on the device.
class RecentPlans {
 public:
  /// Null if there is none.
  PlannedSegment* find(const ModelName& model, const SegmentStart& start);
  /// May drop others.
  PlannedSegment& add(const ModelName& model, const SegmentStart& start, PlannedSegment planned);
  void clear() { *this = {}; }
  /// The plans, and the buffers of their inputs and outputs.
  MemoryUse memory() const;

 private:
  struct Entry {
    Premises premises;
    PlannedSegment planned;
    bool brought_weights;  ///< It was its segment's first, so what it uploaded serves the others too.
    std::uint64_t last_use;
    std::size_t charged_bytes = 0;  ///< 0 while it is among its segment's latest.
  };
  using Entries = std::list<Entry>;  ///< The most recently used first.

  void charge_older(Entries& entries);
  void drop_last(Entries& entries);

  /// By the model, the first node, and how many pauses of that node lie behind.
  std::map<std::tuple<ModelName, std::size_t, std::size_t>, Entries> sites_;
  std::size_t charged_bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace anygpu::detail

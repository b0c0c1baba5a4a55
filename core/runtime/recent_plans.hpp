#pragma once

#include <list>
#include <string>
#include <unordered_map>

#include "lower/segment.hpp"
#include "runtime/program.hpp"

namespace anygpu::detail {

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
  /// `site` names a segment, and `shapes` what its plan depends on. Null if there is none.
  PlannedSegment* find(const std::string& site, const std::string& shapes);
  /// May drop others.
  PlannedSegment& add(const std::string& site, std::string shapes, PlannedSegment planned);
  void clear() { *this = {}; }

 private:
  struct Entry {
    std::string shapes;
    PlannedSegment planned;
    bool brought_weights;  ///< It was its segment's first, so what it uploaded serves the others too.
    std::uint64_t last_use;
    std::size_t charged_bytes = 0;  ///< 0 while it is among its segment's latest.
  };
  using Entries = std::list<Entry>;  ///< The most recently used first.

  void charge_older(Entries& entries);
  void drop_last(Entries& entries);

  std::unordered_map<std::string, Entries> sites_;
  std::size_t charged_bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace anygpu::detail

#pragma once

#include <optional>
#include <vector>

#include "lower/segment.hpp"

namespace anygpu::detail {

/// All that the lowering of a segment saw of its start. Its plan serves any start for which they hold.
class Premises {
 public:
  Premises(const SegmentStart& start, const Segment& segment);

  bool hold_for(const SegmentStart& start) const;
  std::size_t bytes() const { return values_.size() * sizeof(Seen); }

 private:
  struct Seen {
    ValueId id;
    DataType type;
    Layout layout;
    std::optional<Digest> contents;
  };

  std::vector<Seen> values_;
  std::vector<Answer> answers_;
  std::optional<InPlace> in_place_;
};

}  // namespace anygpu::detail

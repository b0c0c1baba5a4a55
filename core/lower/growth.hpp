#pragma once

#include <map>
#include <set>

#include "lower/common/call.hpp"
#include "lower/segment.hpp"

namespace anygpu::detail {

/// Lowers a decoder once for a range of cache lengths, although lowering sees only concrete shapes.
///
/// The model is lowered for the shortest length first, and then for the longest. Comparing the two shows
/// which axes and which integers follow the length. Such an axis keeps its longest size, and only its start
/// holds anything. Such an integer is computed in the run from the real length. Whatever could mistake the
/// end of an axis for data throws CannotGrow.
class Growth {
 public:
  using Inputs = std::vector<std::optional<Value>>;

  /// `shortest` holds every value of the first lowering.
  Growth(const InPlace& in_place, const std::map<ValueId, Value>& shortest);

  /// In place of the op's own lowering.
  std::vector<Value> lower(const Node& node, Inputs inputs, Builder& builder);
  bool varies(ValueId id) const { return kind_of(id) != fixed; }
  /// Tells each Attention over a growing axis how many of its keys count.
  void finish(Builder& builder) const;

 private:
  enum Kind : std::uint8_t {
    fixed,    ///< The same lowering is right for every length.
    number,   ///< Known integers that are linear in the length.
    prefix,   ///< It has axes that grow by one for each token.
    weights,  ///< A softmax over such an axis, which is right only as a part of an Attention.
  };
  class Step;

  Kind kind_of(ValueId id) const { return kinds_.contains(id) ? kinds_.at(id) : fixed; }

  const InPlace& in_place_;
  const std::map<ValueId, Value>& shortest_;
  std::map<ValueId, Kind> kinds_;
  std::set<StorageId> attended_;  ///< The sums over a growing axis.
};

}  // namespace anygpu::detail

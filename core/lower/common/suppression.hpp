#pragma once

#include "lower/common/builder.hpp"

// Non-maximum suppression.
namespace anygpu::detail {

struct Suppression {
  float overlap;  ///< A box falls to a better one if their intersection over their union is greater.
  Index most;     ///< For each class.
  /// Makes (low y, low x, high y, high x) of the last axis. Only the candidates are converted.
  Value (*corners)(const Value& boxes);
};

/// Boxes are [batch, count, 4], and their scores [batch, classes, count]. If some scores do not pass,
/// `passes` says which do. The survivors of each class come best first.
struct Candidates {
  Value boxes;
  Value scores;
  std::optional<Value> passes;
};

/// int32 [batch * classes, at most `most`]: the numbers of the boxes that survive, and then -1.
struct Survivors {
  Value boxes;
  Index count;
};

/// It may pause more than once.
Survivors suppress(const Candidates& candidates, const Suppression& how);

/// For two opposite corners in any order.
Value ordered_corners(const Value& boxes);

}  // namespace anygpu::detail

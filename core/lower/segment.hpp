#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph/model.hpp"
#include "lower/common/builder.hpp"

namespace anygpu::detail {

/// What lowering may know of a value that is made before its segment starts.
struct Signature {
  DataType type;
  Layout layout;         ///< Row-major unless it is a constant.
  ConstantPtr constant;  ///< Null if only the run has the elements.
};

/// How a run with a state appends to its caches. Such a run is one segment.
struct InPlace {
  struct Cache {
    ValueId past;
    ValueId present;
    Index axis;  ///< Of its tokens.
    DataType form;

    bool operator==(const Cache&) const = default;
  };

  std::vector<Cache> caches;
  std::vector<ValueId> masks;  ///< The inputs whose last axis grows with the caches.
  /// The segment serves caches of any length from `shortest` to `longest`. The signatures are those of the
  /// longest, and the masks are padded to them.
  Index shortest = 0;
  Index longest = 0;

  bool operator==(const InPlace&) const = default;
};

/// Thrown when one segment cannot serve several lengths.
struct CannotGrow {};

/// What a run gave back where a lowering paused. Its values are live under ids past those of the model.
struct Answer {
  Index number = 0;
  std::vector<ValueId> values;

  bool operator==(const Answer&) const = default;
};

struct SegmentStart {
  explicit SegmentStart(const Model& model) : last_uses(model.last_uses()) {}

  std::vector<std::size_t> last_uses;
  std::size_t node = 0;
  std::map<ValueId, Signature> live;
  std::vector<Answer> answers;  ///< To the first node's pauses so far.
  const InPlace* in_place = nullptr;
};

/// A run of nodes whose shapes all follow from its start. It ends before a control op, or before a node that
/// must see values which only a run gives. Most models are one segment.
struct Segment {
  /// A Pause, with its values among the function's ports.
  struct Paused {
    std::vector<View> values;
    std::optional<View> number;
    Index trips;
  };

  Function function;
  /// Parallel to `function.inputs`. Any caches come first, after their length: an int32 that is `no_value`.
  std::vector<ValueId> inputs;
  std::map<ValueId, View> results;  ///< What it makes for later nodes or for the graph's outputs.
  std::size_t end = 0;              ///< The first node that it leaves out.
  ValueId needed = no_value;        ///< An input whose elements that node must see,
  std::optional<Paused> pause;      ///< or where its lowering paused.
  std::vector<ValueId> reads;       ///< The live values that it depends on.
};

/// With caches, it may throw NotInPlace or CannotGrow.
Segment lower_segment(const Model& model, const SegmentStart& start, const Evaluator& evaluate);

}  // namespace anygpu::detail

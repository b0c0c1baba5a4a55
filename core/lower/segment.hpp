#pragma once

#include <map>
#include <vector>

#include "graph/model.hpp"
#include "lower/builder.hpp"

namespace anygpu::detail {

/// What lowering may know of a value that is made before its segment starts.
struct Signature {
  DataType type;
  Layout layout;         ///< Row-major unless it is a constant.
  ConstantPtr constant;  ///< Null if only the run has the elements.
};

/// A run of nodes whose shapes all follow from the signatures. Most models are one segment.
struct Segment {
  Function function;
  std::vector<ValueId> inputs;      ///< Parallel to `function.inputs`.
  std::map<ValueId, View> results;  ///< Every value that later nodes or the graph's outputs need.
  std::size_t end = 0;              ///< The first node that it leaves out.
  ValueId needed = no_value;        ///< The value whose elements that node must see.
};

Segment lower_segment(const Model& model, std::size_t begin, const std::map<ValueId, Signature>& live,
                      const Evaluator& evaluate);

}  // namespace anygpu::detail

#pragma once

#include <optional>
#include <vector>

#include "runtime/interpreter.hpp"

namespace anygpu::detail {

using RunValues = std::vector<RunValue>;

/// Both throw ModelError for another kind of value.
const Datum& as_tensor(const RunValue& value);
const Sequence& as_sequence(const RunValue& value);

/// A scalar in a buffer. Were it a constant, each new value would need a new program.
Datum scalar_in_buffer(DataType type, Index value);

/// A node that has no lowering, with its inputs. One that is left out is empty.
struct Control {
  Interpreter& interpreter;
  const Node& node;
  const std::vector<std::optional<RunValue>>& inputs;

  bool has(std::size_t input) const { return input < node.listed_inputs() && inputs[input]; }
  const RunValue& value(std::size_t input) const;
  const Datum& tensor(std::size_t input) const { return as_tensor(value(input)); }
  const Sequence& sequence() const { return as_sequence(value(0)); }
};

RunValues run_control(const Control& in);

RunValues run_if(const Control& in);
RunValues run_loop(const Control& in);
RunValues run_scan(const Control& in);
RunValues run_sequence_map(const Control& in);

}  // namespace anygpu::detail

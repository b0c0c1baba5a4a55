// The ops that run between programs: those on sequences and optionals, and the lookup of a GGUF file's
// embeddings.
#include "runtime/control.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "formats/gguf_blocks.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

std::string_view kind_of(const RunValue& value) {
  return std::array{"a tensor", "a sequence", "an empty optional"}[value.index()];
}

/// `spare` is 1 if the position may be the sequence's end.
Index position_in_sequence(const Control& in, std::size_t input, Index fallback, Index spare) {
  const Index size = std::ssize(in.sequence());
  const Index at = in.has(input) ? in.tensor(input).integer() : fallback;
  if (at < -size || at >= size + spare)
    fail<InputError>("position {} is out of range for a sequence of {} tensors", at, size);
  return at < 0 ? at + size : at;
}

RunValues concat_from_sequence(const Control& in) {
  Sequence items = in.sequence();
  const Index axis = in.node.required<Index>("axis");
  if (items.empty()) fail<ModelError>("an empty sequence cannot be concatenated");
  for (Datum& item : items) {
    Shape shape = item.layout.shape;
    if (in.node.get<Index>("new_axis", 0) != 0)
      shape.insert(shape.begin() + checked_axis(axis, item.layout.rank() + 1), 1);
    item = item.reshaped(shape);
  }
  return {in.interpreter.call_op(in.node, {"Concat", {{"axis", axis}}}, items, 1)[0]};
}

bool has_element(const Control& in) {
  return in.has(0) && !std::holds_alternative<EmptyOptional>(in.value(0));
}

RunValues get_element(const Control& in) {
  if (!has_element(in)) fail<InputError>("the optional is empty, so it has no element to get");
  return {in.value(0)};
}

RunValues split_to_sequence(const Control& in) {
  const Datum& x = in.tensor(0);
  const Index axis = checked_axis(in.node.get<Index>("axis", 0), x.layout.rank());
  const Index size = x.layout.size(axis);
  Shape sizes;
  if (in.has(1) && in.tensor(1).layout.rank() > 0) {
    sizes = in.tensor(1).integers();
  } else {
    const Index chunk = in.has(1) ? in.tensor(1).integer() : 1;
    if (chunk < 1) fail<ModelError>("'split' must be 1 or more, not {}", chunk);
    for (Index left = size; left > 0; left -= chunk) sizes.push_back(std::min(chunk, left));
  }
  if (sizes.empty()) return {Sequence()};
  Sequence parts =
      in.interpreter.call_op(in.node, {"Split", {{"axis", axis}}},
                             {x, Datum::of(make_constant({std::ssize(sizes)}, sizes))}, sizes.size());
  Shape squeezed = x.layout.shape;
  squeezed.erase(squeezed.begin() + axis);
  if (!in.has(1) && in.node.get<Index>("keepdims", 1) == 0) {
    for (Datum& part : parts) part = part.reshaped(squeezed);
  }
  return {parts};
}

RunValues with_item(Sequence items, Index position, const Datum& item) {
  if (!items.empty() && items[0].type != item.type) {
    fail<ModelError>("a tensor of {} cannot join a sequence of {}", name_of(item.type),
                     name_of(items[0].type));
  }
  items.insert(items.begin() + position, item);
  return {std::move(items)};
}

RunValues construct(const Control& in) {
  Sequence items;
  for (std::size_t i = 0; i < in.inputs.size(); ++i) items.push_back(in.tensor(i));
  return {items};
}

RunValues erase(const Control& in) {
  Sequence items = in.sequence();
  items.erase(items.begin() + position_in_sequence(in, 1, -1, 0));
  return {items};
}

/// Decodes the few rows that a run needs from the file, so no device holds the table in a second layout.
RunValues look_up_embeddings(const Control& in) {
  const Constant& table = *in.tensor(0).constant;
  const Shape tokens = in.tensor(1).integers();
  if (tokens.empty()) fail<InputError>("'input_ids' must hold at least one token");
  BufferPtr rows;
  Index width = 0;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] < 0 || tokens[i] >= table.shape[0])
      fail<InputError>("the token id {} is out of range for a vocabulary of {}", tokens[i], table.shape[0]);
    const ConstantPtr row = gguf::row_of(in.node.required<Index>("type"), table, tokens[i]);
    width = row->shape[1];
    const std::size_t bytes = bytes_for(DataType::float32, width);
    if (!rows) rows = plain_host()->allocate(padded_bytes(tokens.size() * bytes));
    row->read(DataType::float32, rows->mapped() + i * bytes);
  }
  table.release();
  return {Datum{{DataType::float32, Layout::row_major(joined(in.tensor(1).layout.shape, {width}))}, rows}};
}

struct ControlRow {
  std::string_view kind;
  RunValues (*run)(const Control&);
};

constexpr ControlRow control_rows[] = {
    {"If", run_if},
    {"Loop", run_loop},
    {"Scan", run_scan},
    {"SequenceMap", run_sequence_map},
    {"Optional", [](const Control& in) { return RunValues{in.has(0) ? in.value(0) : EmptyOptional()}; }},
    {"OptionalHasElement",
     [](const Control& in) { return RunValues{scalar_in_buffer(DataType::boolean, has_element(in))}; }},
    {"OptionalGetElement", get_element},
    {"SequenceEmpty", [](const Control&) { return RunValues{Sequence()}; }},
    {"SequenceConstruct", construct},
    {"SequenceAt",
     [](const Control& in) { return RunValues{in.sequence()[position_in_sequence(in, 1, 0, 0)]}; }},
    {"SequenceInsert",
     [](const Control& in) {
       return with_item(in.sequence(), position_in_sequence(in, 2, std::ssize(in.sequence()), 1),
                        in.tensor(1));
     }},
    {"SequenceErase", erase},
    {"SequenceLength",
     [](const Control& in) {
       return RunValues{Datum::of(make_constant<Index>({}, {std::ssize(in.sequence())}))};
     }},
    {"ConcatFromSequence", concat_from_sequence},
    {"SplitToSequence", split_to_sequence},
    {gguf_lookup_kind, look_up_embeddings},
    {nonce_kind,
     [](const Control& in) {
       return RunValues{scalar_in_buffer(DataType::uint32, in.interpreter.next_nonce())};
     }},
};

}  // namespace

const Datum& as_tensor(const RunValue& value) {
  if (const auto* tensor = std::get_if<Datum>(&value)) return *tensor;
  fail<ModelError>("expected a tensor, found {}", kind_of(value));
}

const Sequence& as_sequence(const RunValue& value) {
  if (const auto* sequence = std::get_if<Sequence>(&value)) return *sequence;
  fail<ModelError>("expected a sequence, found {}", kind_of(value));
}

Datum scalar_in_buffer(DataType type, Index value) {
  Datum scalar = Datum::zeros(type, {});
  scalar.buffer->write(0, std::as_bytes(std::span(&value, 1)).first(size_of(type)));
  return scalar;
}

const RunValue& Control::value(std::size_t input) const {
  if (const std::optional<RunValue>& given = inputs.at(input)) return *given;
  fail<ModelError>("input {} is required, but is left out", input);
}

RunValues run_control(const Control& in) {
  return std::ranges::find(control_rows, in.node.kind, &ControlRow::kind)->run(in);
}

}  // namespace anygpu::detail

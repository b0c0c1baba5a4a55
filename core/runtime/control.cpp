// The ops that run between programs: If, Loop, the sequence ops, and the lookup of a GGUF file's embeddings.
#include <algorithm>

#include "base/fail.hpp"
#include "formats/gguf_blocks.hpp"
#include "lower/common/movement.hpp"
#include "runtime/interpreter.hpp"

namespace anygpu::detail {
namespace {

using Results = std::vector<RunValue>;

template <class T>
const T& as(const RunValue& value) {
  if (const T* held = std::get_if<T>(&value)) return *held;
  throw ModelError(std::is_same_v<T, Datum> ? "expected a tensor, found a sequence"
                                            : "expected a sequence, found a tensor");
}

/// A scalar in a buffer. Were it a constant, each new value would need a new program.
Datum number(DataType type, Index value) {
  const auto bytes = std::as_bytes(std::span(&value, 1)).first(size_of(type));
  return Datum::of(make_weight(type, {}, SharedBytes({bytes.begin(), bytes.end()}))).in_buffer();
}

struct Control {
  Interpreter& interpreter;
  const Node& node;
  const std::vector<std::optional<RunValue>>& inputs;

  bool has(std::size_t input) const { return input < node.listed_inputs() && inputs[input]; }

  const RunValue& value(std::size_t input) const {
    if (const std::optional<RunValue>& given = inputs.at(input)) return *given;
    fail<ModelError>("input {} is required, but is left out", input);
  }

  const Datum& tensor(std::size_t input) const { return as<Datum>(value(input)); }
  const Sequence& sequence() const { return as<Sequence>(value(0)); }

  /// `spare` is 1 if the position may be the sequence's end.
  Index position(std::size_t input, Index fallback, Index spare) const {
    const Index size = std::ssize(sequence());
    const Index at = has(input) ? tensor(input).integer() : fallback;
    if (at < -size || at >= size + spare)
      fail<InputError>("position {} is out of range for a sequence of {} tensors", at, size);
    return at < 0 ? at + size : at;
  }

  Results call(const Subgraph& body, Results arguments) const {
    for (std::size_t i = 0; i < body.captures; ++i) arguments.push_back(value(body.first_capture + i));
    return interpreter.call(*body.model, std::move(arguments));
  }

  Datum join(Sequence items, Index axis, bool new_axis) const {
    if (items.empty()) fail<ModelError>("an empty sequence cannot be concatenated");
    for (Datum& item : items) {
      Shape shape = item.layout.shape;
      if (new_axis) shape.insert(shape.begin() + checked_axis(axis, item.layout.rank() + 1), 1);
      item = item.reshaped(shape);
    }
    return interpreter.call_op(node, {"Concat", {{"axis", axis}}}, items, 1)[0];
  }
};

/// What a loop that never ran gives for a scan output, as far as the body declares it.
Datum no_iterations(const Port& port) {
  Shape shape{0};
  for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>()))
    shape.push_back(axis.size.value_or(0));
  return Datum::of(make_weight(port.type.value_or(DataType::float32), shape, {}));
}

Results loop(const Control& in) {
  const auto& body = in.node.required<Subgraph>("body");
  const std::size_t carried = std::max<std::size_t>(in.node.listed_inputs(), 2) - 2;
  const std::vector<Port>& ports = body.model->outputs;
  if (ports.size() < 1 + carried)
    fail<ModelError>(
        "expected the body to have at least {} outputs (the condition and each carried value), found {}",
        1 + carried, ports.size());

  const Index trips = in.has(0) ? in.tensor(0).integer() : std::numeric_limits<Index>::max();
  Results state{in.has(1) ? in.value(1) : number(DataType::boolean, 1)};
  for (std::size_t i = 0; i < carried; ++i) state.push_back(in.value(2 + i));
  std::vector<Sequence> scans(ports.size() - 1 - carried);

  for (Index trip = 0; trip < trips && as<Datum>(state[0]).integer() != 0; ++trip) {
    if (trip == in.interpreter.max_loop_iterations()) {
      fail<UnsupportedError>(
          "the loop has not ended after {} iterations; raise the option max_loop_iterations to let it go on",
          trip);
    }
    Results arguments{number(DataType::int64, trip)};
    for (RunValue& value : state) {
      // A carried constant would be folded on the host, and planned again for each iteration.
      const auto* datum = std::get_if<Datum>(&value);
      arguments.push_back(datum ? datum->in_buffer() : std::move(value));
    }
    state = in.call(body, std::move(arguments));
    for (std::size_t i = 0; i < scans.size(); ++i) scans[i].push_back(as<Datum>(state[1 + carried + i]));
    state.resize(1 + carried);
  }
  state.erase(state.begin());
  for (std::size_t i = 0; i < scans.size(); ++i) {
    state.emplace_back(scans[i].empty() ? no_iterations(ports[1 + carried + i])
                                        : in.join(std::move(scans[i]), 0, true));
  }
  return state;
}

Results split_to_sequence(const Control& in) {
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

Results with_item(Sequence items, Index position, const Datum& item) {
  if (!items.empty() && items[0].type != item.type) {
    fail<ModelError>("a tensor of {} cannot join a sequence of {}", name_of(item.type),
                     name_of(items[0].type));
  }
  items.insert(items.begin() + position, item);
  return {std::move(items)};
}

Results construct(const Control& in) {
  Sequence items;
  for (std::size_t i = 0; i < in.inputs.size(); ++i) items.push_back(in.tensor(i));
  return {items};
}

Results erase(const Control& in) {
  Sequence items = in.sequence();
  items.erase(items.begin() + in.position(1, -1, 0));
  return {items};
}

/// Decodes the few rows that a run needs from the file, so no device holds the table in a second layout.
Results look_up_embeddings(const Control& in) {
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
  Results (*run)(const Control&);
};

constexpr ControlRow control_rows[] = {
    {"If",
     [](const Control& in) {
       return in.call(in.node.required<Subgraph>(in.tensor(0).integer() != 0 ? "then_branch" : "else_branch"),
                      {});
     }},
    {"Loop", loop},
    {"SequenceEmpty", [](const Control&) { return Results{Sequence()}; }},
    {"SequenceConstruct", construct},
    {"SequenceAt", [](const Control& in) { return Results{in.sequence()[in.position(1, 0, 0)]}; }},
    {"SequenceInsert",
     [](const Control& in) {
       return with_item(in.sequence(), in.position(2, std::ssize(in.sequence()), 1), in.tensor(1));
     }},
    {"SequenceErase", erase},
    {"SequenceLength",
     [](const Control& in) {
       return Results{Datum::of(make_constant<Index>({}, {std::ssize(in.sequence())}))};
     }},
    {"ConcatFromSequence",
     [](const Control& in) {
       return Results{
           in.join(in.sequence(), in.node.required<Index>("axis"), in.node.get<Index>("new_axis", 0) != 0)};
     }},
    {"SplitToSequence", split_to_sequence},
    {gguf_lookup_kind, look_up_embeddings},
    {nonce_kind,
     [](const Control& in) { return Results{number(DataType::uint32, in.interpreter.next_nonce())}; }},
};

}  // namespace

std::vector<RunValue> run_control(Interpreter& interpreter, const Node& node,
                                  const std::vector<std::optional<RunValue>>& inputs) {
  return std::ranges::find(control_rows, node.kind, &ControlRow::kind)->run({interpreter, node, inputs});
}

}  // namespace anygpu::detail

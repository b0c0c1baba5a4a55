#include "api/prompts.hpp"

#include <algorithm>
#include <utility>

#include "api/values.hpp"
#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

/// Enough rows for a GEMM to be bound by arithmetic.
constexpr Index piece_tokens = 256;
constexpr const char* mask_name = "attention_mask";

const Tensor* fed_tensor(const NamedData& feed, const std::string& name) {
  const auto found = feed.find(name);
  const Tensor* tensor = found == feed.end() ? nullptr : std::get_if<Tensor>(&found->second);
  return tensor && tensor->shape().size() >= 2 ? tensor : nullptr;
}

const Tensor* fed_tokens(const NamedData& feed) {
  const Tensor* ids = fed_tensor(feed, "input_ids");
  return ids ? ids : fed_tensor(feed, "inputs_embeds");
}

Tensor tensor_for(const Port& port, const Shape& shape, const Shape& values) {
  const Datum result = Datum::zeros(port.type.value_or(DataType::int64), shape);
  convert({DataType::int64, reinterpret_cast<const std::byte*>(values.data())},
          {writable_form(result.type), result.buffer->mapped()}, std::ssize(values));
  return tensor_of(result);
}

/// The last `tokens` of each row, counting only those that the mask keeps.
Shape positions_under(const Tensor* mask, Index batch, Index past, Index tokens) {
  const Shape kept = mask ? datum_of(*mask).integers() : Shape();
  Shape positions;
  for (Index row = 0; row < batch; ++row) {
    const auto start = kept.begin() + (mask ? row * (past + tokens) : 0);
    Index next = mask ? past - std::count(start, start + past, 0) : past;
    for (Index i = 0; i < tokens; ++i) positions.push_back(!mask || start[past + i] != 0 ? next++ : next);
  }
  return positions;
}

bool is_for_each_token(const Port& port) {
  return port.name == "input_ids" || port.name == "inputs_embeds" || port.name == "position_ids";
}

/// Only then is it known how each port is cut.
bool has_usual_ports(const Model& model, const std::vector<Carried>& carried,
                     const std::vector<RunValue>& arguments, Index tokens) {
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    if (std::ranges::count(carried, i, &Carried::input) > 0) continue;
    const Port& port = model.inputs[i];
    const auto* fed = std::get_if<Datum>(&arguments[i]);
    const Index rank = fed ? fed->layout.rank() : 0;
    if (port.name == mask_name ? rank != 2
                               : !is_for_each_token(port) || rank < 2 || fed->layout.size(1) != tokens)
      return false;
  }
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    const std::string& name = model.outputs[i].name;
    if (std::ranges::count(carried, i, &Carried::output) == 0 && name != "logits" &&
        !name.ends_with("hidden_state") && name != "hidden_states")
      return false;
  }
  return std::ranges::all_of(carried, &Carried::is_appended);
}

std::vector<RunValue> run_pieces(KeptState& state, const Model& model, Interpreter& interpreter,
                                 const std::vector<RunValue>& arguments, Index tokens) {
  std::vector<RunValue> outputs;
  std::map<std::size_t, Datum>
      joined_outputs;  // Those with a row for each token. Of others, the last counts.
  for (Index first = 0; first < tokens; first += piece_tokens) {
    const Index count = std::min(piece_tokens, tokens - first);
    std::vector<RunValue> piece = arguments;
    for (std::size_t i = 0; i < piece.size(); ++i) {
      if (is_for_each_token(model.inputs[i])) piece[i] = std::get<Datum>(piece[i]).part(1, first, count);
      if (model.inputs[i].name == mask_name)
        piece[i] = std::get<Datum>(piece[i]).part(1, 0, state.length() + count);
    }
    outputs.clear();
    outputs = state.run(interpreter, std::move(piece), count);
    for (std::size_t i = 0; i < outputs.size() && first == 0; ++i) {
      const auto* output = std::get_if<Datum>(&outputs[i]);
      if (!output || std::ranges::count(state.carried(), i, &Carried::output) > 0) continue;
      Shape shape = output->layout.shape;
      if (shape.size() >= 3 && std::exchange(shape[1], tokens) == count)
        joined_outputs[i] = Datum::zeros(output->type, shape);
    }
    for (const auto& [i, whole] : joined_outputs) {
      const auto& part = std::get<Datum>(outputs[i]);
      const Layout place = whole.layout.sliced(1, first, count);
      if (part.layout.shape != place.shape)
        fail<ModelError>("the output '{}' does not have a row for each token", model.outputs[i].name);
      part.copy_to(whole, place);
    }
  }
  for (const auto& [i, whole] : joined_outputs) outputs[i] = whole;
  return outputs;
}

}  // namespace

std::optional<Index> fed_token_count(const NamedData& feed) {
  const Tensor* tokens = fed_tokens(feed);
  return tokens ? std::optional(tokens->shape()[1]) : std::nullopt;
}

NamedData with_usual_inputs(NamedData feed, const std::vector<Port>& ports, Index past) {
  const Tensor* const fed = fed_tokens(feed);
  if (!fed) return feed;
  const Index batch = fed->shape()[0];
  const Index tokens = fed->shape()[1];
  const Tensor* mask = fed_tensor(feed, mask_name);
  if (mask && mask->shape().size() > 2) mask = nullptr;
  if (mask && mask->shape() != Shape{batch, past + tokens}) {
    fail<InputError>("input '{}': expected the shape {}, for {} past tokens and {} new ones, found {}",
                     mask_name, describe({batch, past + tokens}), past, tokens, describe(mask->shape()));
  }
  for (const Port& port : ports) {
    if (feed.contains(port.name) || !port.shape) continue;
    if (port.name == "use_cache_branch")
      feed.emplace(port.name, tensor_for(port, Shape(port.shape->size(), 1), {past > 0}));
    if (port.shape->size() != 2) continue;
    if (port.name == mask_name)
      feed.emplace(port.name, tensor_for(port, {batch, past + tokens}, Shape(batch * (past + tokens), 1)));
    if (port.name == "position_ids")
      feed.emplace(port.name, tensor_for(port, {batch, tokens}, positions_under(mask, batch, past, tokens)));
  }
  return feed;
}

NamedData next_token_like(NamedData feed) {
  feed.erase(mask_name);
  feed.erase("position_ids");
  const Tensor* const tokens = fed_tokens(feed);
  for (auto& [name, data] : feed) {
    if (!tokens || std::get_if<Tensor>(&data) != tokens) continue;
    Shape shape = tokens->shape();
    shape[1] = 1;
    data = tensor_of(Datum::zeros(tokens->type(), shape));
  }
  return feed;
}

std::vector<RunValue> run_in_pieces(KeptState& state, const Model& model, Interpreter& interpreter,
                                    std::vector<RunValue> arguments, std::optional<Index> tokens) {
  if (!tokens || *tokens <= piece_tokens || !has_usual_ports(model, state.carried(), arguments, *tokens))
    return state.run(interpreter, std::move(arguments), tokens);
  state.check_room(*tokens);
  KeptState::Mark before = state.mark();
  try {
    return run_pieces(state, model, interpreter, arguments, *tokens);
  } catch (...) {
    state.go_back_to(std::move(before));
    throw;
  }
}

}  // namespace anygpu::detail

#include "api/kept_state.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/caches.hpp"
#include "lower/op_table.hpp"
#include "os/mapped_file.hpp"

namespace anygpu::detail {
namespace {

/// The first plan for one token serves so many, and each later one as many as all before it.
constexpr Index first_room = 256;

bool is_one_segment(const Model& model) {
  return std::ranges::all_of(model.nodes, [](const Node& node) {
    return find_op(node.kind).lower || node.kind == nonce_kind || node.kind == gguf_lookup_kind;
  });
}

/// A cache that is in place, or a mask that is padded for one, is not the tensor that the model means.
bool returns_an_input(const Model& model) {
  return std::ranges::find_first_of(model.output_values, model.input_values) != model.output_values.end();
}

bool is_mask(const Port& port) {
  const auto is_called = [&](std::string_view word) { return port.name.find(word) != std::string::npos; };
  return (is_called("mask") || is_called("bias")) && !port.is_sequence && port.shape &&
         !port.shape->empty() && !port.shape->back().size;
}

Index axis_of(const Carried& cache) { return cache.token_axis.value_or(0); }

}  // namespace

KeptState::KeptState(const Model& model, std::vector<Carried> carried, const Options& options,
                     BackendPtr device)
    : model_(model),
      carried_(std::move(carried)),
      options_(options),
      device_(std::move(device)),
      is_in_place_(std::ranges::all_of(carried_, &Carried::is_appended) && is_one_segment(model) &&
                   !returns_an_input(model)) {}

void KeptState::truncate(Index length) {
  if (length < 0 || length > length_)
    fail<InputError>("cannot truncate the state to {} tokens: it holds {}", length, length_.load());
  if (length == 0 && !is_in_place_) values_.clear();
  if (length > 0 && length < length_ && !is_in_place_) {
    std::vector<Datum> kept;
    for (const Carried& each : carried_) {
      if (!each.token_axis) {
        fail<UnsupportedError>(
            "the state can only be truncated to 0, because '{}' does not keep its tokens apart",
            model_.inputs[each.input].name);
      }
      const Datum& value = values_[kept.size()];
      kept.push_back(value.layout.size(*each.token_axis) == length_ ? value.part(*each.token_axis, 0, length)
                                                                    : value);
    }
    values_ = std::move(kept);
  }
  length_ = length;
}

void KeptState::go_back_to(Mark mark) {
  if (mark.values.empty()) return truncate(mark.length);
  length_ = mark.length;
  values_ = std::move(mark.values);
}

void KeptState::check_room(Index tokens) const {
  if (!options_.capacity || length_ + tokens <= *options_.capacity) return;
  fail<InputError>(
      "the cache is full: it holds {} of at most {} tokens, and cannot take {} more; truncate the state, or "
      "make one with a larger capacity",
      length_.load(), *options_.capacity, tokens);
}

std::vector<RunValue> KeptState::run(Interpreter& interpreter, std::vector<RunValue> arguments,
                                     std::optional<Index> tokens) {
  const bool starts = values_.empty() || (is_in_place_ && length_ == 0);
  for (std::size_t i = 0; i < carried_.size(); ++i)
    arguments[carried_[i].input] =
        starts ? starting_value(model_, carried_[i], carried_, arguments) : values_[i];
  if (is_in_place_) {
    // `bind` supplies the caches. Held here too, none that it outgrows would be freed before all had grown.
    for (const Carried& each : carried_) std::get<Datum>(arguments[each.input]).buffer = nullptr;
    try {
      return run_in_place(interpreter, arguments, tokens.value_or(1));
    } catch (const NotInPlace&) {
      stop_appending();
      return run(interpreter, std::move(arguments), tokens);
    }
  }
  std::vector<RunValue> outputs = interpreter.call(model_, std::move(arguments));
  std::vector<Datum> values;
  std::optional<Index> length;
  for (const Carried& each : carried_) {
    const auto* value = std::get_if<Datum>(&outputs[each.output]);
    const Port& port = model_.inputs[each.input];
    if (!value || value->type != port.type ||
        (port.shape && value->layout.rank() != std::ssize(*port.shape))) {
      fail<ModelError>("the output '{}' cannot be carried to the input '{}', which has another type or rank",
                       model_.outputs[each.output].name, port.name);
    }
    values.push_back(value->in_buffer());
    if (each.token_axis && !length) length = value->layout.size(*each.token_axis);
  }
  check_room(length.value_or(0) - length_);
  values_ = std::move(values);
  length_ = length.value_or(0);
  return outputs;
}

std::vector<RunValue> KeptState::run_in_place(Interpreter& interpreter,
                                              const std::vector<RunValue>& arguments, Index tokens) {
  const Index length = length_;
  const auto room = std::max(first_room, next_power_of_two(length + 1));
  const Index longest = std::min(room - 1, options_.capacity.value_or(max_elements) - tokens);
  // An empty cache has a plan of its own, since ops treat empty tensors apart.
  if (length > 0 && length <= longest && !ungrowable_.contains({longest, tokens})) {
    try {
      return call_in_place(interpreter, arguments, room == first_room ? 1 : room / 2, longest);
    } catch (const CannotGrow&) {
      ungrowable_.emplace(longest, tokens);
    }
  }
  return call_in_place(interpreter, arguments, length, length);
}

std::vector<RunValue> KeptState::call_in_place(Interpreter& interpreter, std::vector<RunValue> arguments,
                                               Index shortest, Index longest) {
  InPlaceCall call{{.shortest = shortest, .longest = longest}};
  InPlace& in_place = call.caches;
  for (std::size_t i = 0; i < arguments.size() && shortest < longest; ++i) {
    if (!is_mask(model_.inputs[i])) continue;
    auto& mask = std::get<Datum>(arguments[i]);
    if (mask.layout.size(-1) <= length_) continue;
    mask = mask.part(mask.layout.rank() - 1, 0, mask.layout.size(-1) + longest - length_);
    in_place.masks.push_back(model_.input_values[i]);
  }
  for (const Carried& each : carried_) {
    auto& past = std::get<Datum>(arguments[each.input]);
    Shape shape = past.layout.shape;
    shape[axis_of(each)] = longest;
    past.layout = Layout::row_major(shape);
    in_place.caches.push_back({model_.input_values[each.input], model_.output_values[each.output],
                               axis_of(each), form_of(past.type)});
  }
  Index tokens = 0;
  call.bind = [&](const Segment& segment, std::vector<BufferPtr>& inputs) {
    const InPlace::Cache& first = in_place.caches[0];
    tokens = segment.results.at(first.present).size(first.axis) - longest;
    check_room(tokens);
    bind(in_place, segment, inputs);
  };
  std::vector<RunValue> outputs = interpreter.call(model_, std::move(arguments), &call);
  length_ += tokens;
  return outputs;
}

void KeptState::bind(const InPlace& in_place, const Segment& segment, std::vector<BufferPtr>& inputs) {
  const Datum length = Datum::zeros(DataType::int32, {1});
  store_element(length.buffer->mapped(), 0, static_cast<std::int32_t>(length_));
  inputs[0] = length.buffer;
  values_.resize(carried_.size());
  const Index total = segment.results.at(in_place.caches[0].present).size(in_place.caches[0].axis);
  for (std::size_t i = 0; const auto& [past, present, axis, form] : in_place.caches) {
    const View& view = segment.results.at(present);
    if (view.size(axis) != total) throw NotInPlace{};
    make_room(values_[i], form, view, axis);
    inputs[1 + i] = values_[i].buffer;
    ++i;
  }
}

void KeptState::make_room(Datum& cache, DataType form, const View& present, Index axis) {
  const Index token_elements = present.count() / present.size(axis);
  if (!cache.buffer || cache.buffer->size() < padded_bytes(bytes_for(form, present.count()))) {
    const Index wanted =
        options_.reserves ? options_.capacity.value_or(0) : round_up(present.size(axis), first_room);
    const std::size_t bytes =
        padded_bytes(bytes_for(form, element_count({std::max(wanted, present.size(axis)), token_elements})));
    const BufferPtr larger = device_->allocate(bytes);
    if (length_ > 0)
      transfer({cache.buffer.get(), 0}, {larger.get(), 0}, bytes_for(form, length_ * token_elements));
    // malloc would keep the hole, which no later cache fits.
    if (cache.buffer && device_->capabilities().takes_primitives)
      os::discard_pages({cache.buffer->mapped(), cache.buffer->size()});
    cache.buffer = larger;
  }
  cache.type = present.type;
  cache.layout = present.layout;
}

void KeptState::stop_appending() {
  std::vector<Datum> dense;
  for (std::size_t i = 0; i < carried_.size() && length_ > 0; ++i) {
    const Datum& cache = values_[i];
    const Layout held = cache.layout.sliced(axis_of(carried_[i]), 0, length_);
    dense.push_back(
        Datum{{cache.type, held, download(*cache.buffer, form_of(cache.type), held.count())}}.in_buffer());
  }
  values_ = std::move(dense);
  is_in_place_ = false;
}

DataType KeptState::form_of(DataType type) const {
  return type == DataType::float32 && options_.has_halves ? DataType::float16 : writable_form(type);
}

}  // namespace anygpu::detail

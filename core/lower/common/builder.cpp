#include "lower/common/builder.hpp"

#include <algorithm>

#include "anygpu/error.hpp"
#include "base/watched_run.hpp"
#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

/// A result keeps the memory order of its largest operand, so a channels-last region stays channels-last.
Shape order_for(const std::vector<View>& operands, const Function& function) {
  const auto weight = [&](const View& view) {
    Index distinct = 1;
    for (Index axis = 0; axis < view.rank(); ++axis)
      distinct *= view.layout.stride(axis) == 0 ? 1 : view.size(axis);
    return std::pair(distinct, !function.is_constant(view));
  };
  return std::ranges::max(operands, {}, weight).layout.memory_order();
}

/// Shrinks the axes along which every operand repeats, so that a channel's scale is not computed for each
/// pixel.
void drop_shared_repeats(std::vector<View>& operands) {
  for (Index axis = 0; axis < operands[0].rank(); ++axis) {
    const auto repeats = [&](const View& view) {
      return view.size(axis) > 1 && view.layout.stride(axis) == 0;
    };
    if (!std::ranges::all_of(operands, repeats)) continue;
    for (View& view : operands) view.layout.shape[axis] = 1;
  }
}

}  // namespace

std::optional<Resumption> Builder::next_resumption() {
  if (resumptions_.empty()) return std::nullopt;
  Resumption next = std::move(resumptions_.front());
  resumptions_.pop_front();
  return next;
}

Value Builder::input(DataType type, const Shape& shape) {
  const View view = function_.allocate(type, Layout::row_major(shape));
  function_.storages[view.storage].form = writable_form(type);
  function_.inputs.push_back(view.storage);
  return {view, this};
}

Value Builder::constant(const ConstantPtr& constant) { return {function_.add_constant(constant), this}; }

Value Builder::scalar(double value, DataType type) {
  Value result = visit_compute_type(
      type, [&]<class T>(T) { return constant(make_constant<T>({}, {saturating_cast<T>(value)})); });
  result.type = type;
  return result;
}

Value Builder::integers(const Shape& values) { return constant(make_constant({std::ssize(values)}, values)); }

Value Builder::emit(const Primitive& primitive, std::vector<View> inputs, DataType type,
                    const Layout& layout) {
  const bool only_moves = std::holds_alternative<Gather>(primitive);
  if (!only_moves) ++computations_;
  const bool is_gemm = std::holds_alternative<MatMul>(primitive) || std::holds_alternative<Conv>(primitive);
  const bool takes_bytes = is_gemm && function_.is_byte_product(inputs);
  for (View& input : inputs) {
    const bool is_depthwise_image = std::holds_alternative<Depthwise>(primitive) && &input == inputs.data();
    if (input.zero_point == 0 || takes_bytes || is_depthwise_image) continue;
    const Layout distinct = input.layout.without_repeats(input.rank());
    const Layout dense = Layout::dense(distinct.shape, distinct.memory_order());
    input = copy(input.with(distinct), dense,
                 bits_of(function_.form_of(input)) < 8 ? DataType::int8 : DataType::int16)
                .with(dense.broadcast_to(input.shape()));
  }
  const View output = function_.allocate(type, layout);
  if (only_moves) keep_form(inputs[0], output);
  return commit(output, {{primitive, inputs, Epilogue::of_result(type), output}});
}

Value Builder::map(Fn fn, const std::vector<Value>& operands, DataType type) {
  ++computations_;
  Shape shape;
  for (const Value& operand : operands) shape = broadcast_shapes(shape, operand.shape());

  std::vector<View> views(operands.begin(), operands.end());
  for (View& view : views) view.layout = view.layout.broadcast_to(shape);
  if (std::ranges::all_of(views, [&](const View& view) { return function_.is_constant(view); }))
    drop_shared_repeats(views);

  Epilogue epilogue;
  Term term{fn, compute_type(type)};
  for (std::size_t i = 0; i < views.size(); ++i) term.args.at(i) = add_leaf(epilogue, views[i]);
  epilogue.add(term);
  const View output = function_.allocate(type, Layout::dense(views[0].shape(), order_for(views, function_)));
  if (fn == Fn::convert && term.type == DataType::float32) keep_form(views[0], output);
  commit(output, {{Map{}, {}, std::move(epilogue), output}});
  return {output.with(output.layout.broadcast_to(shape)), this};
}

Value Builder::assemble(DataType type, const Layout& layout, const std::vector<Piece>& pieces) {
  View output = function_.allocate(type, layout);
  const std::optional<View> narrow_source = narrow_source_of(pieces);
  if (narrow_source) keep_form(narrow_source->uncentered(), output);
  const int zero_point = narrow_source ? narrow_source->zero_point : 0;
  std::vector<Instruction> copies;
  for (const auto& [source, destination] : pieces) {
    if (destination.count() == 0) continue;
    View stored = source.with(source.layout.broadcast_to(destination.shape));
    stored.zero_point -= zero_point;
    Epilogue epilogue;
    add_leaf(epilogue, stored);
    copies.push_back({Map{}, {}, std::move(epilogue), output.with(destination)});
  }
  output.zero_point = zero_point;
  return commit(output, std::move(copies));
}

Value Builder::copy(const View& source, const Layout& layout, DataType form) {
  const View output = function_.allocate(source.type, layout);
  function_.storages[output.storage].form = form;
  Epilogue epilogue;
  add_leaf(epilogue, source);
  return commit(output, {{Map{}, {}, std::move(epilogue), output}});
}

void Builder::append(Instruction instruction) {
  instruction.nodes = {node_};
  function_.caches.push_back(instruction.output.storage);
  function_.instructions.push_back(std::move(instruction));
}

void Builder::narrow(const Value& value) {
  Storage& storage = function_.storages[value.storage];
  if (is_narrow(value.type) && !is_narrow(storage.form) && value.count() == storage.count &&
      value.layout.is_dense())
    storage.form = writable_form(value.type);
}

void Builder::keep_form(const View& source, const View& result) {
  const DataType form = function_.form_of(source);
  if (is_narrow(form) && source.zero_point == 0)
    function_.storages[result.storage].form = writable_form(form);
}

/// A source whose narrow form and zero point suit all the others too.
std::optional<View> Builder::narrow_source_of(const std::vector<Piece>& pieces) const {
  const auto is_array = [&](const Piece& piece) {
    return piece.destination.count() > 0 && !is_literal(piece.source);
  };
  const auto first = std::ranges::find_if(pieces, is_array);
  if (first == pieces.end() || !is_narrow(function_.form_of(first->source))) return std::nullopt;
  const DataType form = writable_form(function_.form_of(first->source));
  const int zero_point = first->source.zero_point;
  const auto suits = [&](const Piece& piece) {
    if (is_array(piece))
      return writable_form(function_.form_of(piece.source)) == form && piece.source.zero_point == zero_point;
    if (piece.destination.count() == 0) return true;
    const auto value = function_.storages[piece.source.storage].constant->at<float>(0);
    return holds_exactly(form, value - static_cast<float>(piece.source.zero_point - zero_point));
  };
  return std::ranges::all_of(pieces, suits) ? std::optional<View>(first->source) : std::nullopt;
}

bool Builder::is_literal(const View& operand) const {
  const Storage& storage = function_.storages[operand.storage];
  return storage.constant && storage.count == 1 && !storage.constant->recipe;
}

int Builder::add_leaf(Epilogue& epilogue, const View& operand) const {
  const auto literal = [&]<class T>(T value) {
    Term term{Fn::literal, data_type_of<T>()};
    std::memcpy(&term.bits, &value, sizeof value);
    return epilogue.add(term);
  };
  if (is_literal(operand)) {
    const Constant& constant = *function_.storages[operand.storage].constant;
    return visit_compute_type(operand.type,
                              [&]<class T>(T) { return literal(T(constant.at<T>(0) - operand.zero_point)); });
  }
  const int stored = epilogue.add_operand(operand.uncentered());
  if (operand.zero_point == 0) return stored;
  return epilogue.add({Fn::sub, DataType::int32, {stored, literal(operand.zero_point)}});
}

/// A large tensor that is made from little, such as a mask, is cheaper to compute on the device than to
/// upload.
bool Builder::is_worth_folding(const View& output, const std::vector<Instruction>& writers) const {
  constexpr Index small = 4096;
  Index elements_read = 0;
  for (const Instruction& writer : writers) {
    for (const View& view : writer.reads()) {
      if (!function_.is_constant(view)) return false;
      elements_read += function_.storages[view.storage].count;
    }
  }
  return output.count() <= std::max(small, 16 * elements_read);
}

Value Builder::commit(const View& output, std::vector<Instruction> writers) {
  check_cancelled();
  if (Storage& storage = function_.storages[output.storage]; output.count() == 0) {
    storage.constant = make_constant(output.type, storage.form, {0}, {});
  } else if (is_worth_folding(output, writers)) {
    storage.constant = fold(std::move(writers), function_, evaluate_);
  } else {
    for (Instruction& writer : writers) {
      if (node_ >= 0) writer.nodes = {node_};
      function_.instructions.push_back(std::move(writer));
    }
  }
  return {output, this};
}

/// Being too large to fold does not stop a value from being known.
ConstantPtr Builder::contents_of(const Value& value) const {
  if (is_constant(value)) return function_.storages[value.storage].constant;
  Function part{function_.storages, function_.instructions, {}, {value.storage}};
  remove_dead_code(part);
  const Uses uses(part);
  const auto is_needed = [&](StorageId input) {
    return input == value.storage || !uses.readers[input].empty();
  };
  if (std::ranges::any_of(function_.inputs, is_needed))
    throw UnsupportedError(
        "this op needs a constant operand, but was given one that depends on the model's inputs");
  return evaluate_(std::move(part));
}

}  // namespace anygpu::detail

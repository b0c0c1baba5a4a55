#include "lower/common/builder.hpp"

#include <algorithm>

#include "anygpu/error.hpp"
#include "base/cancellation.hpp"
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

}  // namespace

Value Builder::input(DataType type, const Shape& shape) {
  const View view = function_.allocate(type, Layout::row_major(shape));
  function_.inputs.push_back(view.storage);
  return {view, this};
}

Value Builder::constant(const ConstantPtr& constant) { return {function_.add_constant(constant), this}; }

Value Builder::scalar(double value, DataType type) {
  Value result = visit_storage_type(
      type, [&]<class T>(T) { return constant(make_constant<T>({}, {saturating_cast<T>(value)})); });
  result.type = type;
  return result;
}

Value Builder::integers(const Shape& values) { return constant(make_constant({std::ssize(values)}, values)); }

Value Builder::emit(const Primitive& primitive, const std::vector<View>& inputs, DataType type,
                    const Layout& layout) {
  if (!std::holds_alternative<Gather>(primitive)) ++computations_;
  const View output = function_.allocate(type, layout);
  return commit(output, {{primitive, inputs, Epilogue::of_result(type), output}});
}

Value Builder::map(Fn fn, const std::vector<Value>& operands, DataType type) {
  ++computations_;
  Shape shape;
  for (const Value& operand : operands) shape = broadcast_shapes(shape, operand.shape());

  Epilogue epilogue;
  Term term{fn, storage_type(type)};
  std::vector<View> views;
  for (const Value& operand : operands) {
    views.push_back(operand.with(operand.layout.broadcast_to(shape)));
    term.args.at(views.size() - 1) = add_leaf(epilogue, views.back());
  }
  epilogue.add(term);
  const View output = function_.allocate(type, Layout::dense(shape, order_for(views, function_)));
  return commit(output, {{Map{}, {}, std::move(epilogue), output}});
}

Value Builder::assemble(DataType type, const Layout& layout, const std::vector<Piece>& pieces) {
  const View output = function_.allocate(type, layout);
  std::vector<Instruction> copies;
  for (const auto& [source, destination] : pieces) {
    if (destination.count() == 0) continue;
    Epilogue epilogue;
    add_leaf(epilogue, source.with(source.layout.broadcast_to(destination.shape)));
    copies.push_back({Map{}, {}, std::move(epilogue), output.with(destination)});
  }
  return commit(output, std::move(copies));
}

int Builder::add_leaf(Epilogue& epilogue, const View& operand) const {
  const Storage& storage = function_.storages[operand.storage];
  if (!storage.constant || storage.count != 1 || !storage.constant->row_scales.empty())
    return epilogue.add_operand(operand);
  Term literal{Fn::literal, storage.type};
  std::memcpy(&literal.bits, storage.constant->data.span().data(), storage.bytes());
  return epilogue.add(literal);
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
  if (output.count() == 0) {
    function_.storages[output.storage].constant = make_constant(output.type, {0}, {});
  } else if (is_worth_folding(output, writers)) {
    function_.storages[output.storage].constant = fold(output, std::move(writers));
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

ConstantPtr Builder::fold(const View& output, std::vector<Instruction> writers) const {
  Function small{.storages = {function_.storages[output.storage]}, .outputs = {0}};
  const auto import = [&](View& view) {
    small.storages.push_back(function_.storages[view.storage]);
    view.storage = static_cast<StorageId>(small.storages.size()) - 1;
  };
  for (Instruction& writer : writers) {
    std::ranges::for_each(writer.inputs, import);
    std::ranges::for_each(writer.epilogue.operands, import);
    writer.output.storage = 0;
  }
  small.instructions = std::move(writers);
  return evaluate_(std::move(small));
}

}  // namespace anygpu::detail

#include "ir/function.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

constexpr Index max_tensor_bytes = Index{64} << 30;
constexpr std::size_t max_arrays = 4'000'000;

template <class T>
int find_or_append(std::vector<T>& list, const T& item) {
  const auto position = std::find(list.begin(), list.end(), item) - list.begin();
  if (position == std::ssize(list)) list.push_back(item);
  return static_cast<int>(position);
}

}  // namespace

Epilogue Epilogue::of_result(DataType type) { return {{{Fn::result, compute_type(type)}}, {}}; }

Epilogue Epilogue::of_operand(const View& operand) {
  Epilogue epilogue;
  epilogue.add_operand(operand);
  return epilogue;
}

int Epilogue::add(const Term& term) {
  // Literals stay apart even when equal, so that a kernel's text does not depend on their values.
  if (term.fn != Fn::literal) return find_or_append(expression, term);
  expression.push_back(term);
  return last();
}

int Epilogue::add_operand(const View& operand) {
  return add({Fn::operand, compute_type(operand.type), {find_or_append(operands, operand)}});
}

int Epilogue::add_literal(float value) {
  return add({Fn::literal, DataType::float32, {}, std::bit_cast<std::uint32_t>(value)});
}

int Epilogue::apply(Fn fn, std::initializer_list<int> args) {
  Term term{fn, info_of(fn).compares ? DataType::int32 : expression[std::data(args)[args.size() - 1]].type};
  std::ranges::copy(args, term.args.begin());
  return add(term);
}

int Epilogue::append(const Epilogue& other, const std::function<int(const View&)>& position_of, int result) {
  std::vector<int> positions;
  for (Term term : other.expression) {
    for (int i = 0; i < info_of(term.fn).arity; ++i) term.args[i] = positions[term.args[i]];
    positions.push_back(term.fn == Fn::result    ? result
                        : term.fn == Fn::operand ? position_of(other.operands[term.args[0]])
                                                 : add(term));
  }
  return positions.back();
}

Epilogue Epilogue::only(int position) const {
  std::vector<bool> needed(position + 1);
  needed[position] = true;
  for (int i = position; i >= 0; --i) {
    for (int arg = 0; needed[i] && arg < info_of(expression[i].fn).arity; ++arg)
      needed[expression[i].args[arg]] = true;
  }
  Epilogue result;
  std::vector<int> moved(needed.size());
  for (int i = 0; i <= position; ++i) {
    if (!needed[i]) continue;
    Term term = expression[i];
    for (int arg = 0; arg < info_of(term.fn).arity; ++arg) term.args[arg] = moved[term.args[arg]];
    moved[i] = term.fn == Fn::operand ? result.add_operand(operands[term.args[0]]) : result.add(term);
  }
  return result;
}

std::vector<View> Instruction::reads() const {
  std::vector<View> views = inputs;
  views.insert(views.end(), epilogue.operands.begin(), epilogue.operands.end());
  return views;
}

// These have no settings but a Reduce's function, until they are fused or selected.
bool is_describable(const Instruction& instruction) {
  return instruction.is<Map>() || instruction.is<Reduce>() || instruction.is<Gather>() ||
         instruction.is<MatMul>() || instruction.is<Iota>();
}

std::string describe(const Instruction& instruction,
                     const std::function<std::string(StorageId)>& contents_of) {
  const auto* reduce = std::get_if<Reduce>(&instruction.primitive);
  std::string text =
      fmt::format("; {} {}", instruction.primitive.index(), reduce ? info_of(reduce->combine).name : "");
  const auto add = [&](const View& view, const std::string& contents) {
    text += fmt::format(" {} {} {} {}", contents, name_of(view.type), view.layout.key(), view.zero_point);
  };
  for (const View& view : instruction.reads()) add(view, contents_of(view.storage));
  add(instruction.output, "");
  for (const Term& term : instruction.epilogue.expression) {
    text += fmt::format(" {} {} {} {} {}", info_of(term.fn).name, name_of(term.type),
                        fmt::join(term.args, " "), term.bits, term.is_approximate);
  }
  return text;
}

Epilogue scoring_of(const Instruction& attention) {
  const auto& how = std::get<Attention>(attention.primitive);
  const std::vector<View>& inputs = attention.inputs;
  return {how.scoring,
          {inputs.begin() + Attention::first_operand, inputs.end() - (how.length_offset ? 1 : 0)}};
}

Instruction copy_instruction(const View& from, const View& to) {
  return {.primitive = Map{}, .epilogue = Epilogue::of_operand(from), .output = to};
}

View Function::allocate(DataType type, const Layout& layout) {
  const Index count = layout.count() == 0 ? 0 : layout.offset_of(layout.count() - 1) + 1;
  if (const Index bytes = count * static_cast<Index>(size_of(compute_type(type))); bytes > max_tensor_bytes) {
    fail<UnsupportedError>("a tensor of {} {} would take {} bytes, and anygpu supports at most 64 GiB",
                           name_of(type), describe(layout.shape), bytes);
  }
  if (storages.size() == max_arrays) {
    fail<UnsupportedError>("the model needs more than the {} intermediate tensors that anygpu supports",
                           max_arrays);
  }
  storages.push_back({.form = compute_type(type), .count = count});
  return {static_cast<StorageId>(storages.size()) - 1, type, layout};
}

View Function::add_constant(const ConstantPtr& constant) {
  View view = allocate(constant->type, Layout::row_major(constant->shape));
  storages.back().constant = constant;
  storages.back().form = readable_form(constant->form);
  return view;
}

const Blocks* Function::blocks_of(const View& view) const {
  const Storage& storage = storages[view.storage];
  const bool is_unpacked = storage.constant && storage.packing.empty() && !storage.filters && !storage.words;
  if (!is_unpacked) return nullptr;
  const std::optional<Blocks>& blocks = storage.constant->blocks;
  return blocks && blocks->has_small_codes() ? &*blocks : nullptr;
}

bool Function::is_byte_product(const std::vector<View>& operands) const {
  const auto is_bytes = [&](const View& view) {
    return view.type == DataType::int16 && is_byte(form_of(view)) && view.count() > 0;
  };
  return is_bytes(operands[0]) && is_bytes(operands[1]) && is_constant(operands[1]);
}

}  // namespace anygpu::detail

#include "select/unfuse.hpp"

#include <algorithm>
#include <set>

#include "select/attention_parts.hpp"

namespace anygpu::detail {
namespace {

/// Stores the value of one term in a new array, which then takes the term's place.
std::vector<Instruction> cut_at(int position, Instruction rest, const Layout& between, Function& function) {
  Instruction first = rest;
  first.epilogue = rest.epilogue.only(position);
  first.output = function.allocate(rest.epilogue.expression[position].type, between);
  rest.primitive = Map{};
  rest.inputs.clear();
  rest.epilogue.expression[position] = {
      Fn::operand, first.output.type, {static_cast<int>(rest.epilogue.operands.size())}};
  rest.epilogue.operands.push_back(first.output);
  rest.epilogue = rest.epilogue.only(rest.epilogue.last());
  return {std::move(first), std::move(rest)};
}

/// Of the first term that depends on too many operands, the argument that depends on most.
std::optional<int> term_to_store(const Expression& expression, std::size_t room) {
  std::vector<std::set<int>> operands;
  for (const Term& term : expression) {
    const auto args = std::span(term.args).first(info_of(term.fn).arity);
    std::set<int> own;
    if (term.fn == Fn::operand) own.insert(term.args[0]);
    for (const int arg : args) own.insert(operands[arg].begin(), operands[arg].end());
    if (own.size() > room) return std::ranges::max(args, {}, [&](int arg) { return operands[arg].size(); });
    operands.push_back(std::move(own));
  }
  return std::nullopt;
}

}  // namespace

Index bindings_of(const Instruction& instruction, const Capabilities& capabilities) {
  const bool has_extra = instruction.is<Gather>() || (instruction.is<Conv>() && capabilities.has_pointers);
  const bool shares_one = instruction.is<Attention>() && has_lengths_among_queries(instruction);
  return std::ssize(instruction.reads()) + 1 + (has_extra ? 1 : 0) - (shares_one ? 1 : 0);
}

bool has_plain_epilogue(const Instruction& instruction) {
  return instruction.epilogue.expression.back().fn == Fn::result;
}

std::vector<Instruction> unfused(Instruction instruction, const Layout& between, Function& function) {
  return cut_at(0, std::move(instruction), between, function);
}

std::vector<Instruction> with_fewer_bindings(const Instruction& instruction, Function& function,
                                             const Capabilities& capabilities) {
  if (bindings_of(instruction, capabilities) <= capabilities.max_bindings) return {};
  const Layout between = Layout::dense(instruction.output.shape(), instruction.output.layout.memory_order());
  if (!instruction.is<Map>())
    return has_plain_epilogue(instruction) ? std::vector<Instruction>()
                                           : unfused(instruction, between, function);
  const std::optional<int> term =
      term_to_store(instruction.epilogue.expression, capabilities.max_bindings - 1);
  return term ? cut_at(*term, instruction, between, function) : std::vector<Instruction>();
}

}  // namespace anygpu::detail

#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

/// Whether the smallest change of an argument can make the result jump.
bool is_discontinuous(const Term& term) {
  switch (term.fn) {
    case Fn::convert: return !is_float(term.type);
    case Fn::reinterpret:
    case Fn::floor:
    case Fn::ceil:
    case Fn::round:
    case Fn::fmod:
    case Fn::pow:  // Of a negative base, between whole exponents and others.
    case Fn::to_float16:
    case Fn::to_bfloat16:
    case Fn::binade: return true;
    default: return info_of(term.fn).compares;
  }
}

bool blurs_its_inputs(const Instruction& instruction) {
  return instruction.is<MatMul>() || instruction.is<Conv>() || instruction.is<Depthwise>() ||
         instruction.is<Normalize>() || instruction.is<Attention>();
}

}  // namespace

void allow_approximations(Function& function) {
  std::vector<bool> exact_storages(function.storages.size());
  for (const StorageId output : function.outputs) exact_storages[output] = true;
  for (auto at = function.instructions.rbegin(); at != function.instructions.rend(); ++at) {
    auto& [expression, operands] = at->epilogue;
    std::vector<bool> exact_terms(expression.size());
    exact_terms.back() = exact_storages[at->output.storage];
    bool are_inputs_exact = at->is<Sort>() || at->is<Suppress>();
    for (std::size_t i = expression.size(); i-- > 0;) {
      Term& term = expression[i];
      const bool can_approximate =
          term.type == DataType::float32 && (term.fn == Fn::div || term.fn == Fn::sqrt);
      term.is_approximate = can_approximate && !exact_terms[i];
      if (!exact_terms[i] && !is_discontinuous(term)) continue;
      for (const int arg : std::span(term.args).first(info_of(term.fn).arity)) exact_terms[arg] = true;
      if (term.fn == Fn::operand) exact_storages[operands[term.args[0]].storage] = true;
      if (term.fn == Fn::result && !blurs_its_inputs(*at)) are_inputs_exact = true;
    }
    if (at->is<Attention>()) {
      for (const View& operand : scoring_of(*at).operands) exact_storages[operand.storage] = true;
    }
    if (!are_inputs_exact) continue;
    for (const View& input : at->inputs) exact_storages[input.storage] = true;
  }
}

}  // namespace anygpu::detail

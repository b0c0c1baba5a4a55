#include "host/epilogue.hpp"

#include <algorithm>

#include "host/simd.hpp"

namespace anygpu::detail::host {
namespace {

struct alignas(64) Scratch {
  std::array<std::byte, max_block_elements * 8> bytes;
};

}  // namespace

EpilogueProgram::EpilogueProgram(const Instruction& instruction, Arrays arrays)
    : output_(arrays.back(), instruction.output),
      rows_(output_.rows()),
      columns_(instruction.output.size(-1)) {
  const auto& [expression, operands] = instruction.epilogue;
  for (const View& operand : operands)
    operands_.emplace_back(arrays[instruction.inputs.size() + operands_.size()], operand);
  for (const Term& term : expression) {
    Step& step = steps_.emplace_back(term);
    std::ranges::copy(term.args, step.args.begin());
    step.arity = info_of(term.fn).arity;
    if (step.arity > 0) {
      step.function = block_function(term.fn, term.type, expression[term.args[step.arity - 1]].type);
    } else if (term.fn == Fn::literal) {
      step.literal.resize(bytes_for(term.type, max_block_columns));
      convert({term.type, reinterpret_cast<const std::byte*>(&term.bits), 0, 0}, {term.type, step.literal.data()}, max_block_columns);
    }
  }
  for (std::size_t i = 0; i < steps_.size(); ++i) merge_bounds(i);
}

void EpilogueProgram::merge_bounds(std::size_t position) {
  Step& bound = steps_[position];
  if (bound.term.fn != Fn::at_least && bound.term.fn != Fn::at_most) return;
  Step& source = steps_[bound.term.args[0]];
  const auto reads_source = [&](const Step& step) {
    return std::count(step.args.begin(), step.args.begin() + step.arity, bound.term.args[0]) > 0;
  };
  const int arity = bound.term.fn == Fn::at_least ? 3 : 4;
  const bool follows =
      arity == 3 ? source.term.fn == Fn::add : source.term.fn == Fn::at_least && source.arity == 3;
  const BlockFn merged = follows ? simd().bounded_sum(bound.term.type, arity == 4) : nullptr;
  if (!merged || bound.term.args[0] == bound.term.args[1] || std::ranges::count_if(steps_, reads_source) != 1)
    return;
  bound.args = source.args;
  bound.args[arity - 1] = bound.term.args[1];
  bound.arity = arity;
  bound.function = merged;
  source.term.fn = Fn::result;
  source.function = nullptr;
  source.arity = 0;
}

void EpilogueProgram::finish(Block result, const Area& area) const {
  thread_local std::vector<Scratch> scratch;
  thread_local std::vector<Block> values;
  if (values.size() < steps_.size()) {
    scratch.resize(steps_.size());
    values.resize(steps_.size());
  }
  const Index padded_columns = round_up(area.columns, block_lanes);
  const bool store_in_place =
      steps_.back().function && output_.is_computed_in_place() && padded_columns == area.columns;

  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const auto& [term, function, literal, at, arity] = steps_[i];
    Block& value = values[i];
    value = {scratch[i].bytes.data(), padded_columns * 8};
    if (function) {
      if (store_in_place && i + 1 == steps_.size()) value = output_.block(area.row, area.column);
      const std::array args{values[at[0]], values[at[1]], values[at[2]], values[at[3]]};
      function(args.data(), value, area.rows, area.columns);
    } else if (term.fn == Fn::result) {
      value = result;
    } else if (term.fn == Fn::literal) {
      value = Block::of(literal.data());
    } else {
      value = operands_[term.args[0]].load(area, value);
    }
  }
  if (!store_in_place) output_.store(values[steps_.size() - 1], area);
}

}  // namespace anygpu::detail::host

#include "host/epilogue.hpp"

#include <algorithm>
#include <utility>

#include "os/per_thread.hpp"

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
  std::vector<int> readers(expression.size());
  for (const Term& term : expression) {
    Step& step = steps_.emplace_back(term);
    const int arity = info_of(term.fn).arity;
    for (const int arg : std::span(term.args).first(arity)) ++readers[arg];
    if (arity > 0) {
      step.function = block_function(term.fn, term.type, expression[term.args[arity - 1]].type);
    } else if (term.fn == Fn::literal) {
      const Index count = std::min(round_up(columns_, block_lanes), max_block_elements);
      step.literal.resize(bytes_for(term.type, count));
      convert({term.type, reinterpret_cast<const std::byte*>(&term.bits), 0, 0},
              {term.type, step.literal.data()}, count);
    }
  }
  for (std::size_t i = 0; i < steps_.size(); ++i) link(i, readers);
  ends_in_output_ = !steps_.back().chain.empty() && output_.is_regular() &&
                    chains().can_store(steps_.back().term.type, output_.form());
}

/// Makes a term a chain. If nothing else reads the chain that it follows, it takes that one over.
void EpilogueProgram::link(std::size_t position, const std::vector<int>& readers) {
  Step& step = steps_[position];
  const auto [first, second, third] = step.term.args;
  const Fn fn = step.term.fn;
  if (!step.function || !chains().can_link(fn, step.term.type, steps_[first].term.type)) return;
  const auto can_extend = [&](int earlier) {
    return readers[earlier] == 1 && !steps_[earlier].chain.empty();
  };
  const bool is_reversed =
      (fn == Fn::add || fn == Fn::sub || fn == Fn::mul) && !can_extend(first) && can_extend(second);
  const int source = is_reversed ? second : first;
  step.chain_source = can_extend(source) ? steps_[source].chain_source : source;
  if (can_extend(source)) step.chain = std::exchange(steps_[source].chain, {});
  const bool has_literals = steps_[second].term.fn == Fn::literal && steps_[third].term.fn == Fn::literal;
  step.chain.push_back(
      {fn, steps_[first].term.type, is_reversed, {is_reversed ? first : second, third}, has_literals});
  step.function = nullptr;
}

void EpilogueProgram::finish(Block result, const Area& area, Block partner) const {
  const Block outcome = run(result, partner, area, ends_in_output_);
  if (!ends_in_output_) output_.store(outcome, area);
}

Block EpilogueProgram::run(Block result, Block partner, const Area& area, bool stores) const {
  auto& scratch = os::per_thread<std::vector<Scratch>>([] {});
  auto& values = os::per_thread<std::vector<Block>>([] {});
  if (values.size() < steps_.size()) {
    scratch.resize(steps_.size());
    values.resize(steps_.size());
  }
  const Index padded_columns = round_up(area.columns, block_lanes);
  Block* const blocks = values.data();
  Scratch* const memory = scratch.data();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const auto& [term, function, literal, chain, chain_source] = steps_[i];
    Block& value = blocks[i];
    value = {memory[i].bytes.data(), padded_columns * 8};
    if (stores && i + 1 == steps_.size()) {
      chains().run({blocks[chain_source], chain, blocks, output_.block(area.row, area.column), output_.form(),
                    area.rows, area.columns});
    } else if (!chain.empty()) {
      chains().run({blocks[chain_source], chain, blocks, value, term.type, area.rows, padded_columns});
    } else if (function) {
      const std::array args{blocks[term.args[0]], blocks[term.args[1]], blocks[term.args[2]]};
      function(args.data(), value, area.rows, area.columns);
    } else if (term.fn == Fn::result || term.fn == Fn::partner) {
      value = term.fn == Fn::result ? result : partner;
    } else if (term.fn == Fn::literal) {
      value = Block::of(literal.data());
    } else if (term.fn == Fn::operand) {
      value = operands_[term.args[0]].load(area, value);
    }
  }
  return blocks[steps_.size() - 1];
}

}  // namespace anygpu::detail::host

#include "host/epilogue.hpp"

#include <algorithm>

#include "host/simd.hpp"

namespace anygpu::detail::host {
namespace {

struct alignas(64) Scratch {
  std::array<std::byte, max_block_elements * 8> bytes;
};

template <class Word>
void copy_words(const std::byte* from, Index from_step, std::byte* to, Index to_step, Index count) {
  for (Index i = 0; i < count; ++i) store_element(to, i * to_step, load_element<Word>(from, i * from_step));
}

}  // namespace

void copy_row(const std::byte* from, Index from_step, std::byte* to, Index to_step, Index count,
              Index element_size) {
  if (from_step == 1 && to_step == 1) {
    std::memcpy(to, from, count * element_size);
  } else {
    (element_size == 4 ? copy_words<std::uint32_t> : copy_words<std::uint64_t>)(from, from_step, to, to_step,
                                                                                count);
  }
}

Matrix::Matrix(std::byte* array, const View& view, Index walked_axes)
    : data(array),
      walk(view.layout.axes(0, walked_axes).coalesced()),
      step(view.size(-1) == 1 ? 1 : view.layout.stride(-1)),
      element_size(static_cast<Index>(size_of(storage_type(view.type)))) {}

EpilogueProgram::EpilogueProgram(const Instruction& instruction, std::span<std::byte* const> arrays)
    : output_(arrays.back(), instruction.output),
      rows_(output_.walk.count()),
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
      const auto size = static_cast<Index>(size_of(term.type));
      step.literal.resize(max_block_columns * size);
      copy_row(reinterpret_cast<const std::byte*>(&term.bits), 0, step.literal.data(), 1, max_block_columns,
               size);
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
      steps_.back().function && output_.is_regular() && padded_columns == area.columns;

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
    } else if (const Matrix& operand = operands_[term.args[0]]; operand.is_regular()) {
      value = operand.block(area.row, area.column);
    } else {
      for (Index row = 0; row < area.rows; ++row) {
        copy_row(operand.at(area.row + row, area.column), operand.step, value.row<std::byte>(row), 1,
                 area.columns, operand.element_size);
      }
    }
  }
  for (Index row = 0; !store_in_place && row < area.rows; ++row) {
    copy_row(values[steps_.size() - 1].row<std::byte>(row), 1, output_.at(area.row + row, area.column),
             output_.step, area.columns, output_.element_size);
  }
}

}  // namespace anygpu::detail::host

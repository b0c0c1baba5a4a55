#include "select/reductions.hpp"

#include <algorithm>

#include "select/loop_budget.hpp"

namespace anygpu::detail {
namespace {

/// Another launch takes about as long as this many steps of a reduction.
constexpr Index steps_per_launch = 16;

/// Builds the passes of a Normalize over its rows.
class RowPasses {
 public:
  RowPasses(const Instruction& normalize, Function& function)
      : normalize_(normalize), x_(normalize.inputs[0]), function_(function) {}

  std::vector<Instruction> softmax(const Normalize& how) {
    const View peak =
        reduce(Fn::max, x_, [&](int peak) { return apply(Fn::at_least, peak, number(how.least_peak())); });
    const auto shifted = [&] { return apply(Fn::sub, read(x_), read(peak)); };
    const bool is_logarithm = how.kind == Normalize::log_softmax;
    const View sum = reduce(Fn::add, stored(apply(Fn::exp, shifted())), [&](int sum) {
      return is_logarithm ? apply(Fn::log, sum)
                          : apply(Fn::div, number(1), apply(Fn::at_least, sum, number(1)));
    });
    return finish(is_logarithm ? apply(Fn::sub, shifted(), read(sum))
                               : apply(Fn::mul, apply(Fn::exp, shifted()), read(sum)));
  }

  std::vector<Instruction> norm(const Normalize& how) {
    const auto average = [&](int sum) {
      return apply(Fn::div, sum, number(static_cast<float>(x_.size(-1))));
    };
    const std::optional<View> mean =
        how.kind == Normalize::standardize ? std::optional(reduce(Fn::add, x_, average)) : std::nullopt;
    const auto deviation = [&] { return mean ? apply(Fn::sub, read(x_), read(*mean)) : read(x_); };
    const View scale = reduce(Fn::add, stored(apply(Fn::mul, deviation(), deviation())), [&](int squares) {
      return apply(Fn::div, number(1),
                   apply(Fn::sqrt, apply(Fn::add, average(squares), number(how.epsilon))));
    });
    return finish(apply(Fn::mul, deviation(), read(scale)));
  }

 private:
  // These add a term to the epilogue of the next pass.
  int read(const View& view) { return next_.add_operand(view); }
  int number(float value) { return next_.add_literal(value); }
  int apply(Fn fn, int first, int second = 0) { return next_.add({fn, DataType::float32, {first, second}}); }

  View stored(int term) {
    View result = function_.allocate(DataType::float32, Layout::row_major(x_.shape()));
    passes_.push_back({Map{}, {}, std::exchange(next_, {}).only(term), result});
    return result;
  }

  /// The result is repeated along each row.
  template <class Then>
  View reduce(Fn combine, const View& input, Then then) {
    next_ = Epilogue::of_result(DataType::float32);
    const int term = then(0);
    const View result = function_.allocate(DataType::float32, Layout::row_major(x_.layout.axes(0, -1).shape));
    passes_.push_back({Reduce{combine}, {input}, std::exchange(next_, {}).only(term), result});
    return result.with({x_.shape(), joined(result.layout.strides, {0})});
  }

  /// Goes on with the instruction's own epilogue.
  std::vector<Instruction> finish(int result) {
    const int value = next_.append(normalize_.epilogue, [&](const View& view) { return read(view); }, result);
    passes_.push_back({Map{}, {}, next_.only(value), normalize_.output, normalize_.nodes});
    return std::move(passes_);
  }

  const Instruction& normalize_;
  const View& x_;
  Function& function_;
  Epilogue next_;
  std::vector<Instruction> passes_;
};

}  // namespace

bool runs_along(const View& input) {
  return input.rank() == 1 || input.size(-2) == 1 || input.layout.stride(-1) == 1;
}

Index longest_run(const View& input, const Tuning& tuning) {
  const bool along = runs_along(input);
  if (tuning.items_to_fill_device == 0)
    return tuning.max_reduce_steps * (along ? tuning.lanes * tuning.items_per_row : 1);
  const Index steps = std::clamp(input.count() / tuning.lanes / tuning.items_to_fill_device, steps_per_launch,
                                 tuning.max_reduce_steps);
  return steps * (along ? tuning.lanes * tuning.largest_group
                        : teams_for(input.layout.axes(0, -1).count(), input.size(-1), tuning));
}

int items_per_row_for(Index rows, Index length, const Target& target) {
  const Tuning& tuning = target.tuning;
  const Index steps = length / tuning.lanes;
  // A row that is too long for one work-item's loops is shared even on a device where sharing is slow.
  if (steps > loop_budget::longest_row_walk(target.capabilities.max_loop_iterations))
    return std::max(tuning.group_size, tuning.largest_group);
  // Sharing pays once at least a quarter of the work-items get a vector.
  if (steps < tuning.items_per_row / 4) return 1;
  int items = tuning.items_per_row;
  while (items < std::min<Index>(steps, tuning.largest_group) &&
         (rows * items < tuning.items_to_fill_device ||
          (tuning.items_to_fill_device > 0 && steps > items * tuning.max_reduce_steps)))
    items *= 2;
  return items;
}

int teams_for(Index results, Index length, const Tuning& tuning) {
  constexpr int least_members = 8;  // Their vectors fill a cache line.
  constexpr Index shortest_share = 2;
  int teams = 1;
  while (ceil_div(results, tuning.lanes) * teams < tuning.items_to_fill_device &&
         teams < tuning.largest_group / least_members && length >= 2 * shortest_share * teams)
    teams *= 2;
  return teams;
}

std::vector<Instruction> by_reductions(const Instruction& instruction, Function& function,
                                       const Tuning& tuning) {
  const auto* how = std::get_if<Normalize>(&instruction.primitive);
  if (!how) return {};
  // The passes take five more launches and twice the traffic.
  const Layout& rows = instruction.output.layout;
  if (4 * rows.axes(0, -1).count() * tuning.largest_group > tuning.items_to_fill_device ||
      rows.size(-1) <= 4 * steps_per_launch * tuning.lanes * tuning.largest_group)
    return {};
  RowPasses passes(instruction, function);
  return how->is_any_softmax() ? passes.softmax(*how) : passes.norm(*how);
}

}  // namespace anygpu::detail

#include "conform/reference.hpp"

#include <algorithm>
#include <cmath>

namespace anygpu::detail::conform {
namespace {

/// `leaf` gives the value of a result, a partner or an operand.
template <class Leaf>
Number value_of(const Expression& expression, Leaf leaf) {
  Array values;
  for (const Term& term : expression) {
    const int arity = info_of(term.fn).arity;
    std::array<Number, 3> args{};
    for (int arg = 0; arg < arity; ++arg) args[arg] = values[term.args[arg]];
    const Number value =
        arity > 0                ? reference_function(term.fn, term.type, expression[term.args[0]].type, args)
        : term.fn == Fn::literal ? get_number(reinterpret_cast<const std::byte*>(&term.bits), term.type, 0)
                                 : leaf(term);
    values.push_back(term.type == DataType::float32   ? value.as<float>()
                     : term.type == DataType::float64 ? value.real()
                                                      : value);
  }
  return values.back();
}

/// The primitive's result at one position of the output.
class Element {
 public:
  Element(const Instruction& instruction, const std::vector<Array>& arrays)
      : inputs_(instruction.inputs),
        arrays_(arrays),
        columns_(instruction.output.rank() > 0 ? instruction.output.size(-1) : 1) {}

  static Number of(Map, const Shape&) { return 0; }

  Number of(const MatMul& how, const Shape& at, std::size_t weights = 1) const {
    Shape left = at;
    Shape right = at;
    Number sum = 0;
    const double spread = how.epsilon ? root_mean_square(at, *how.epsilon) : 1;
    for (Index k = 0; k < inputs_[0].size(-1); ++k) {
      left.back() = right[at.size() - 2] = k;
      const Number factor =
          how.epsilon ? real(0, left) / spread * real(inputs_.size() - 1, {k}) : input(0, left);
      sum = combine(Fn::add, sum, combine(Fn::mul, factor, input(weights, right)));
    }
    return sum;
  }

  Number of(const Conv& conv, const Shape& at) const {
    const Index group = at[0];
    double sum = 0;
    for_each_tap(conv.window, slice_of(at, 1, 5), [&](const Shape& tap, const Shape& pixel) {
      for (Index channel = 0; channel < inputs_[0].size(-1); ++channel) {
        sum += real(0, {group, pixel[0], pixel[1], pixel[2], pixel[3], channel}) *
               real(1, {group, tap[0], tap[1], tap[2], channel, at[5]});
      }
    });
    return sum;
  }

  Number of(const Depthwise& depthwise, const Shape& at) const {
    double sum = 0;
    for_each_tap(depthwise.window, at, [&](const Shape& tap, const Shape& pixel) {
      sum += real(0, joined(pixel, {at[4]})) * real(1, joined(tap, {at[4]}));
    });
    return sum;
  }

  Number of(const Pool& pool, const Shape& at) const {
    Number total = identity(pool.combine);
    for_each_tap(pool.window, at, [&](const Shape&, const Shape& pixel) {
      total = combine(pool.combine, total, input(0, joined(pixel, {at[4]})));
    });
    return total;
  }

  Number of(Reduce reduce, const Shape& at) const {
    Number total = identity(reduce.combine);
    for (Index i = 0; i < inputs_[0].size(-1); ++i)
      total = combine(reduce.combine, total, input(0, joined(at, {i})));
    return total;
  }

  Number of(const Normalize& how, const Shape& at) {
    const auto count = static_cast<double>(inputs_[0].size(-1));
    const bool is_softmax = how.kind == Normalize::softmax || how.kind == Normalize::log_softmax;
    if (at.back() == 0) {
      centre_ = how.kind == Normalize::root_mean_square ? 0
                : is_softmax                            ? fold(Fn::max, at, [](double x) { return x; })
                             : fold(Fn::add, at, [&](double x) { return x / count; });
      spread_ = fold(Fn::add, at, [&](double x) {
        return is_softmax ? std::exp(x - centre_) : (x - centre_) * (x - centre_);
      });
    }
    if (how.zeroes_masked_rows && centre_ == -INFINITY) return 0;
    const double shifted = real(0, at) - centre_;
    if (how.kind == Normalize::softmax) return std::exp(shifted) / spread_;
    if (how.kind == Normalize::log_softmax) return shifted - std::log(spread_);
    return shifted / std::sqrt(spread_ / count + how.epsilon);
  }

  Number of(const Attention& how, const Shape& at) {
    const std::size_t row = at.size() - 2;
    if (at.back() == 0) weigh_keys(how, at);
    Shape value = at;
    double sum = 0;
    for (value[row] = 0; value[row] < std::ssize(weights_); ++value[row])
      sum += weights_[value[row]] * real(2, value);
    return sum;
  }

  /// `at` is a position in the input.
  Number of(const Rotate& how, const Shape& at) const {
    const double spread = how.epsilon ? root_mean_square(at, *how.epsilon) : 1;
    const auto element = [&](Index column) {
      return real(0, {at[0], at[1], at[2], column}) / spread * (how.epsilon ? real(1, {column}) : 1);
    };
    const Index column = at[3];
    if (column >= how.turned) return element(column);
    const Index pairs = how.turned / 2;
    const Index pair = how.is_interleaved ? column / 2 : column % pairs;
    const bool is_second = how.is_interleaved ? column % 2 == 1 : column >= pairs;
    const Index distance = how.is_interleaved ? 1 : pairs;
    const std::size_t cosines = how.cosines_input();
    const Shape angle{at[0], at[1], is_second && inputs_[cosines].size(2) > pairs ? pairs + pair : pair};
    const double other = is_second ? element(column - distance) : -element(column + distance);
    return element(column) * real(cosines, angle) + other * real(cosines + 1, angle);
  }

  /// Where in the output the result for a position goes.
  Shape destination(const Primitive& primitive, Shape at) const {
    if (const auto* how = std::get_if<Rotate>(&primitive); how && how->position_offset)
      at[1] += index(inputs_.size() - 1, {at[0]}) + *how->position_offset;
    return at;
  }

  Number of(PadMatrices pad, Shape at) const {
    const Index row = at.end()[-2] -= pad.rows_before;
    const Index column = at.back() -= pad.columns_before;
    const bool is_inside =
        row >= 0 && row < inputs_[0].size(-2) && column >= 0 && column < inputs_[0].size(-1);
    return is_inside ? input(0, at) : 0;
  }

  // Only the selector makes these, and the reference never passes through it.
  static Number of(JoinShares, const Shape&) { return NAN; }
  static Number of(Merge, const Shape&) { return NAN; }
  static Number of(Rivals, const Shape&) { return NAN; }
  static Number of(Admit, const Shape&) { return NAN; }
  static Number of(const WinogradInput&, const Shape&) { return NAN; }
  static Number of(WinogradOutput, const Shape&) { return NAN; }

  static Number of(Iota, const Shape& at) { return at[0]; }

  Number of(const Scatter& scatter, const Shape& at) const {
    Number value = input(0, at);
    for (Index i = 0; i < inputs_[1].size(1); ++i) {
      if (input(1, {at[0], i, at[2]}) != at[1]) continue;
      const Number update = input(2, {at[0], i, at[2]});
      value = scatter.combine ? combine(*scatter.combine, value, update) : update;
    }
    return value;
  }

  Number of(const Blend& blend, const Shape& at) const {
    const Index down = inputs_[1].size(1) - blend.taps_across;
    Number total = identity(blend.combine);
    for_each_element({down, std::max<Index>(blend.taps_across, 1)}, [&](const Shape& pair) {
      Index row = 0;
      Number weight = 1;
      for (const Index tap : blend.taps_across > 0 ? Shape{pair[0], down + pair[1]} : Shape{pair[0]}) {
        if (input(1, {at[1], tap}) < 0) return;
        row += index(1, {at[1], tap});
        weight = combine(Fn::mul, weight, input(2, {at[1], tap}));
      }
      total = combine(blend.combine, total, combine(Fn::mul, weight, input(0, {at[0], row, at[2]})));
    });
    return total;
  }

  /// The elements come in row-major order, so each row's totals follow from those of the row before.
  Number of(Scan scan, const Shape& at) {
    if (at.end()[-2] == 0 && at.back() == 0) row_.assign(inputs_[0].size(-1), identity(scan.combine));
    return row_[at.back()] = combine(scan.combine, row_[at.back()], input(0, at));
  }

  Number of(Find, const Shape& at) {
    for (Index i = 0; at[0] == 0 && i < inputs_[0].size(0); ++i) {
      if (input(0, {i}) != 0) row_.emplace_back(i);
    }
    return row_.at(at[0]);
  }

  Number of(Sort sort, const Shape& at) {
    if (at[1] > 0) return row_[at[1]];
    const Shape positions = all_axes(inputs_[0].size(1));
    row_.assign(positions.begin(), positions.end());
    const auto rank = [&](Number position) {
      const Number key = input(0, {at[0], position.as<Index>()});
      return std::isnan(key.real()) ? std::pair(true, Number()) : std::pair(false, key);
    };
    std::ranges::stable_sort(
        row_, [&](Number a, Number b) { return sort.descending ? rank(b) < rank(a) : rank(a) < rank(b); });
    return row_[at[1]];
  }

  Number of(Suppress suppress, const Shape& at) {
    if (at[1] > 0) return at[1] <= std::ssize(row_) ? row_[at[1] - 1] : -1;
    const auto side = [&](Number box, Index which) { return real(0, {at[0], box.as<Index>(), which}); };
    const auto area = [&](Number box) {
      return (side(box, 2) - side(box, 0)) * (side(box, 3) - side(box, 1));
    };
    const auto overlap = [&](Number a, Number b) {
      const auto shared = [&](Index axis) {
        return std::fmax(
            std::min(side(a, axis + 2), side(b, axis + 2)) - std::max(side(a, axis), side(b, axis)), 0);
      };
      const double common = shared(0) * shared(1);
      return suppress.threshold < static_cast<float>(common > 0 ? common / (area(a) + area(b) - common) : 0);
    };
    row_.clear();
    for (Index i = 0; i < index(1, {at[0]}) && std::ssize(row_) + 1 < columns_; ++i) {
      const Number box = i;
      if (std::ranges::none_of(row_, [&](Number kept) { return overlap(kept, box); })) row_.push_back(box);
    }
    return row_.size();
  }

  Number of(const Gather&, const Shape& at) const {
    const Index row = index(1, {at[1]});
    return input(0, {at[0], row < 0 ? row + inputs_[0].size(1) : row, at[2]});
  }

 private:
  Number input(std::size_t which, const Shape& at) const {
    const View& view = inputs_[which];
    const Number stored = arrays_[view.storage].at(offset_at(view.layout, at));
    return view.zero_point == 0 ? stored : stored.real() - view.zero_point;
  }

  double real(std::size_t which, const Shape& at) const { return input(which, at).real(); }
  Index index(std::size_t which, const Shape& at) const { return input(which, at).as<Index>(); }

  Number combine(Fn fn, Number a, Number b) const {
    const DataType type = compute_type(inputs_[0].type);
    return reference_function(fn, type, type, {a, b});
  }

  Number identity(Fn fn) const {
    if (fn == Fn::add || fn == Fn::mul) return fn == Fn::mul;
    const Number extreme = fn == Fn::min ? INFINITY : -INFINITY;
    return reference_function(Fn::convert, compute_type(inputs_[0].type), DataType::float64, {extreme});
  }

  /// Of the first input's row at `at`.
  double root_mean_square(const Shape& at, float epsilon) const {
    const double squares = fold(Fn::add, at, [](double x) { return x * x; });
    return std::sqrt(squares / static_cast<double>(inputs_[0].size(-1)) + epsilon);
  }

  /// The softmax of the scores of the query at `at`, over the keys that count.
  void weigh_keys(const Attention& how, Shape at) {
    Index length = inputs_[1].size(-1);
    if (how.length_offset) length = std::min(length, index(inputs_.size() - 1, at) + *how.length_offset);
    const Index last_seen =
        how.fresh_keys ? std::min(length - *how.fresh_keys + at.end()[-2], length - 1) : length - 1;
    weights_.clear();
    double peak = -INFINITY;
    for (Index& key = at.back() = 0; key < length; ++key) {
      const bool is_seen = key <= last_seen && (how.window == 0 || key > last_seen - how.window);
      const auto leaf = [&](const Term& term) {
        return term.fn == Fn::result ? of(MatMul{}, at) : input(Attention::first_operand + term.args[0], at);
      };
      weights_.push_back(is_seen ? value_of(how.scoring, leaf).real() : -INFINITY);
      peak = combine(Fn::max, peak, weights_.back()).real();
    }
    double total = 0;
    for (double& weight : weights_) total += weight = std::exp(weight - peak);
    const bool is_zeroed = how.undefined == Attention::zero
                               ? std::isnan(total)
                               : how.undefined == Attention::zero_if_all_masked && peak == -INFINITY;
    for (double& weight : weights_) weight = is_zeroed ? 0 : weight / total;
  }

  /// Over the last axis of the first input.
  template <class Change>
  double fold(Fn fn, Shape at, Change change) const {
    Number total = identity(fn);
    for (at.back() = 0; at.back() < inputs_[0].size(-1); ++at.back())
      total = combine(fn, total, change(real(0, at)));
    return total.real();
  }

  /// `at` starts with [n, z, y, x] of the output, and `visit` gets each tap with its [n, z, y, x] in the
  /// input.
  template <class Visit>
  void for_each_tap(const Window& window, const Shape& at, Visit visit) const {
    for_each_element({window.size.begin(), window.size.end()}, [&](const Shape& tap) {
      Shape pixel{at[0]};
      for (Index axis = 0; axis < 3; ++axis) {
        pixel.push_back(at[1 + axis] * window.stride[axis] + tap[axis] * window.dilation[axis] -
                        window.pad[axis]);
        if (pixel.back() < 0 || pixel.back() >= inputs_[0].size(axis - 4)) return;
      }
      visit(tap, pixel);
    });
  }

  const std::vector<View>& inputs_;
  const std::vector<Array>& arrays_;
  Index columns_;      // Of the output.
  double centre_ = 0;  // Of the row being normalised.
  double spread_ = 0;
  std::vector<double> weights_;  // Of the keys, for the query at hand.
  Array row_;                    // The results of a primitive that makes a whole row at once.
};

}  // namespace

void run_reference(const Instruction& instruction, std::vector<Array>& arrays) {
  const Epilogue& epilogue = instruction.epilogue;
  Element element(instruction, arrays);
  const Shape& shape = instruction.is<Rotate>() ? instruction.inputs[0].shape() : instruction.output.shape();
  for_each_element(shape, [&](const Shape& at) {
    const auto leaf = [&](const Term& term) -> Number {
      if (term.fn == Fn::partner) return element.of(std::get<MatMul>(instruction.primitive), at, 2);
      if (term.fn == Fn::result)
        return std::visit([&](const auto& primitive) { return element.of(primitive, at); },
                          instruction.primitive);
      const View& operand = epilogue.operands[term.args[0]];
      return arrays[operand.storage].at(offset_at(operand.layout, at));
    };
    const Index offset = offset_at(instruction.output.layout, element.destination(instruction.primitive, at));
    arrays[instruction.output.storage].at(offset) = value_of(epilogue.expression, leaf);
  });
}

}  // namespace anygpu::detail::conform

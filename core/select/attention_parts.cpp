#include "select/attention_parts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "select/attention_launch.hpp"
#include "select/unfuse.hpp"

namespace anygpu::detail {
namespace {

/// Builds attention from the scores in memory, for what its kernel cannot do.
class StoredScores {
 public:
  StoredScores(const Instruction& attention, Function& function)
      : attention_(attention),
        how_(std::get<Attention>(attention.primitive)),
        function_(function),
        keys_(attention.inputs[1].size(-1)),
        shape_(joined(attention.output.layout.axes(0, -1).shape, {keys_})) {}

  std::vector<Instruction> instructions() {
    const std::vector<View>& inputs = attention_.inputs;
    Epilogue scoring = scoring_of(attention_);
    if (how_.may_skip_keys()) {
      const int score = scoring.last();
      scoring.apply(Fn::select, {scoring.add_operand(visibility()), score, scoring.add_literal(-INFINITY)});
    }
    const View scores = add(MatMul{}, {inputs[0], inputs[1]}, scoring, shape_);

    Epilogue weighing = Epilogue::of_result(DataType::float32);
    if (how_.undefined == Attention::zero)
      weighing.apply(Fn::select, {weighing.apply(Fn::equal, {0, 0}), 0, weighing.add_literal(0)});
    const View weights =
        add(Normalize{Normalize::softmax, 0, how_.undefined != Attention::nan}, {scores}, weighing, shape_);
    const View values = how_.length_offset ? values_that_count() : inputs[2];
    parts_.push_back({MatMul{}, {weights, values}, attention_.epilogue, attention_.output, attention_.nodes});
    return std::move(parts_);
  }

 private:
  View add(const Primitive& primitive, std::vector<View> inputs, const Epilogue& epilogue,
           const Shape& shape) {
    const View result = function_.allocate(epilogue.expression.back().type, Layout::row_major(shape));
    parts_.push_back({primitive, std::move(inputs), epilogue, result});
    return result;
  }

  /// A Map that is computed only once along the axes on which all its operands repeat.
  View add_map(Epilogue epilogue) {
    const Shape whole = epilogue.operands[0].shape();
    Shape distinct;
    for (const View& view : epilogue.operands)
      distinct = broadcast_shapes(distinct, view.layout.without_repeats(view.rank()).shape);
    for (View& view : epilogue.operands) view.layout.shape = distinct;
    const View result = add(Map{}, {}, epilogue, distinct);
    return result.with(result.layout.broadcast_to(whole));
  }

  static int integer(Epilogue& terms, Index value) {
    return terms.add({Fn::literal, DataType::int32, {}, static_cast<std::uint32_t>(value)});
  }

  /// The position along one of the last two axes.
  int position(Epilogue& terms, const Shape& shape, Index axis) {
    const Index count = shape.end()[axis];
    const View numbers = add(Iota{}, {}, Epilogue::of_result(DataType::int32), {count});
    const Layout along = axis == -1 ? numbers.layout : numbers.layout.split(0, 1);
    return terms.add_operand(numbers.with(along.broadcast_to(shape)));
  }

  int length(Epilogue& terms, const Shape& shape) const {
    if (!how_.length_offset) return integer(terms, keys_);
    const View& lengths = attention_.inputs.back();
    const Layout batch = lengths.layout.axes(0, -2);
    const int stored = terms.add_operand(lengths.with({shape, joined(batch.strides, {0, 0}), batch.offset}));
    return terms.apply(Fn::at_most, {terms.apply(Fn::add, {stored, integer(terms, *how_.length_offset)}),
                                     integer(terms, keys_)});
  }

  View visibility() {
    Epilogue terms;
    const int key = position(terms, shape_, -1);
    int end = length(terms, shape_);
    if (how_.fresh_keys) {
      const int ahead =
          terms.apply(Fn::add, {position(terms, shape_, -2), integer(terms, 1 - *how_.fresh_keys)});
      end = terms.apply(Fn::add, {end, terms.apply(Fn::at_most, {ahead, integer(terms, 0)})});
    }
    const int is_before_end = terms.apply(Fn::less, {key, end});
    if (how_.window > 0) {
      const int first = terms.apply(Fn::sub, {end, integer(terms, how_.window)});
      terms.apply(Fn::bit_and, {is_before_end, terms.apply(Fn::less_equal, {first, key})});
    }
    return add_map(terms);
  }

  /// The others may hold anything, and a weight of zero would not cancel a NaN.
  View values_that_count() {
    const View& values = attention_.inputs[2];
    Epilogue terms;
    const int counts =
        terms.apply(Fn::less, {position(terms, values.shape(), -2), length(terms, values.shape())});
    terms.apply(Fn::select, {counts, terms.add_operand(values), terms.add_literal(0)});
    return add_map(terms);
  }

  const Instruction& attention_;
  const Attention& how_;
  Function& function_;
  Index keys_;
  Shape shape_;  ///< Of the scores.
  std::vector<Instruction> parts_;
};

/// With one query for each head, the heads that share keys and values become the rows that pass over them.
std::optional<Instruction> with_heads_as_rows(Instruction attention) {
  auto& how = std::get<Attention>(attention.primitive);
  const auto repeats = [](const View& view) { return view.layout.stride(-3) == 0; };
  if (attention.output.rank() < 3 || attention.output.size(-2) != 1 || attention.output.size(-3) == 1 ||
      how.fresh_keys.value_or(1) > 1 || !repeats(attention.inputs[1]) || !repeats(attention.inputs[2]) ||
      (how.length_offset && !repeats(attention.inputs.back())))
    return std::nullopt;
  how.fresh_keys.reset();
  const auto swap_axes = [](View& view) { view.layout = view.layout.moved(-3, -2); };
  for (std::size_t i = 0; i < attention.inputs.size(); ++i) {
    View& input = attention.inputs[i];
    if (i == 1 || i == 2)
      input.layout = input.layout.sliced(-3, 0, 1);
    else
      swap_axes(input);
  }
  std::ranges::for_each(attention.epilogue.operands, swap_axes);
  swap_axes(attention.output);
  return attention;
}

/// Two copies put the queries and, as floats, the lengths into one array.
std::vector<Instruction> with_lengths_among_queries(Instruction attention, Function& function) {
  View& queries = attention.inputs[0];
  View& lengths = attention.inputs.back();
  const Shape batch = queries.layout.axes(0, -2).shape;
  const Index size = queries.size(-2) * queries.size(-1);
  const View both =
      function.allocate(DataType::float32, Layout::row_major(joined(batch, {round_up(size + 1, 4)})));
  const View own_queries = both.with(both.layout.sliced(-1, 0, size).split(-1, queries.size(-1)));
  const Layout after_queries = both.layout.sliced(-1, size, 1).split(-1, 1);
  Instruction conversion = copy_instruction(lengths.with(lengths.layout.sliced(-2, 0, 1).sliced(-1, 0, 1)),
                                            both.with(after_queries));
  conversion.epilogue.add({Fn::convert, DataType::float32, {0}});
  const Instruction copy = copy_instruction(queries, own_queries);
  queries = own_queries;
  lengths = both.with(after_queries.broadcast_to(lengths.shape()));
  return {copy, conversion, attention};
}

std::vector<Instruction> in_shares(Instruction attention, Index shares, Function& function, Index lanes) {
  auto& how = std::get<Attention>(attention.primitive);
  how.shares = shares;
  const Shape rows = attention.output.layout.axes(0, -1).shape;
  const View partial = function.allocate(
      DataType::float32, Layout::row_major(joined(rows, {shares, round_up(attention.output.size(-1), lanes) +
                                                                     statistics_width(lanes)})));
  const Instruction join{JoinShares{how.undefined},
                         {partial},
                         std::exchange(attention.epilogue, Epilogue::of_result(DataType::float32)),
                         std::exchange(attention.output, partial),
                         attention.nodes};
  return {attention, join};
}

}  // namespace

std::vector<Instruction> attention_in_parts(const Instruction& attention, Function& function,
                                            const Target& target) {
  const auto& how = std::get<Attention>(attention.primitive);
  if (how.shares > 1) return {};
  if (const std::optional<Instruction> folded = with_heads_as_rows(attention)) return {*folded};

  const Index keys = attention.inputs[1].size(-1);
  const bool is_small = !how.may_skip_keys() && attention.output.layout.axes(0, -1).count() * keys <=
                                                    target.tuning.most_stored_scores;
  const Index excess = bindings_of(attention, target.capabilities) - std::ssize(attention.epilogue.operands) -
                       target.capabilities.max_bindings;
  constexpr Index exact_in_float32 = 1 << 24;
  const bool can_hide_lengths =
      how.length_offset && !has_lengths_among_queries(attention) && keys < exact_in_float32;
  if (is_small || !suits_attention_kernel(attention, target) || excess > (can_hide_lengths ? 1 : 0))
    return StoredScores(attention, function).instructions();
  if (excess == 1) return with_lengths_among_queries(attention, function);
  const Index shares = shares_of_keys(attention, target);
  return shares > 1 ? in_shares(attention, shares, function, target.tuning.lanes)
                    : std::vector<Instruction>();
}

}  // namespace anygpu::detail

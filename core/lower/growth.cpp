#include "lower/growth.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/caches.hpp"
#include "lower/common/movement.hpp"
#include "lower/op_table.hpp"
#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

bool is_among(std::string_view kinds, const Node& node) {
  return std::ranges::count(pieces(kinds, ' '), node.kind) > 0;
}

void require_growable(bool condition) {
  if (!condition) throw CannotGrow{};
}

Shape integers_of(const Value& value) { return value.builder->elements<Index>(value); }

/// The input whose elements give the result's shape.
bool gives_shape(const Node& node, std::size_t input) {
  if (node.kind == "Slice") return input > 0;
  return node.kind == "ConstantOfShape" || (input == 1 && is_among("Reshape Expand Range", node));
}

}  // namespace

/// One node that has an input which varies.
class Growth::Step {
 public:
  Step(Growth& growth, const Node& node, Inputs inputs, Builder& builder)
      : growth_(growth),
        node_(node),
        inputs_(std::move(inputs)),
        builder_(builder),
        span_(growth.in_place_.longest - growth.in_place_.shortest) {}

  std::vector<Value> lower() {
    if (node_.kind == "Shape" || keeps_numbers_linear()) return numbers();
    bool has_axes_that_grow = false;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (kind(i) == number && !gives_shape(node_, i)) {
        inputs_[i] = at_run_time(input(i), integers_of(shortest(i)));
      } else {
        has_axes_that_grow |= kind(i) != fixed;
      }
    }
    if (!has_axes_that_grow) return plain();
    std::vector<Value> outputs = over_growing_axes();
    const bool has_weights = node_.kind == "Softmax" || count(weights) > 0;
    for (std::size_t i = 0; i < std::min(outputs.size(), node_.outputs.size()); ++i) {
      const ValueId id = node_.outputs[i];
      if (id == no_value) continue;
      if (!growing_axes(outputs[i], growth_.shortest_.at(id)).empty()) {
        growth_.kinds_[id] = has_weights ? weights : prefix;
      } else {
        require_growable(!has_weights || is_product());
      }
    }
    return outputs;
  }

 private:
  Kind kind(std::size_t position) const { return growth_.kind_of(node_.inputs[position]); }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it throws.
  const Value& input(std::size_t position) const { return inputs_[position].value(); }
  const Value& shortest(std::size_t position) const { return growth_.shortest_.at(node_.inputs[position]); }
  const Value& shortest_result() const { return growth_.shortest_.at(node_.outputs[0]); }
  bool is_product() const { return is_among("MatMul com.microsoft.FusedMatMul", node_); }

  Index count(Kind wanted) const {
    return std::ranges::count_if(node_.inputs, [&](ValueId id) { return growth_.kind_of(id) == wanted; });
  }

  std::vector<Value> plain() const { return find_op(node_.kind).lower({node_, builder_, inputs_}).values; }

  template <class Wanted>
  const Instruction& latest() const {
    const auto& instructions = builder_.function().instructions;
    const auto found = std::find_if(instructions.rbegin(), instructions.rend(),
                                    [](const Instruction& each) { return each.is<Wanted>(); });
    require_growable(found != instructions.rend());
    return *found;
  }

  Shape growing_axes(const Value& longest, const Value& at_shortest) const {
    require_growable(longest.rank() == at_shortest.rank());
    Shape axes;
    for (Index axis = 0; axis < longest.rank(); ++axis) {
      const Index growth = longest.size(axis) - at_shortest.size(axis);
      require_growable(growth == 0 || growth == span_);
      if (growth > 0) axes.push_back(axis);
    }
    return axes;
  }

  Shape growing_axes(std::size_t position) const { return growing_axes(input(position), shortest(position)); }
  bool grows_along(std::size_t position, Index axis) const {
    return std::ranges::count(growing_axes(position), axis) > 0;
  }

  /// An int32 that is `at_longest` for the longest length, and one less for each token fewer.
  Value following_length(Index at_longest) const {
    return reshape(builder_.caches()->length(), {}) +
           static_cast<double>(at_longest - growth_.in_place_.longest);
  }

  Value at_run_time(const Value& longest, Shape slopes) const {
    Shape bases = integers_of(longest);
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      slopes[i] = (bases[i] - slopes[i]) / span_;
      bases[i] -= slopes[i] * growth_.in_place_.longest;
    }
    const auto constant = [&](const Shape& values) {
      return cast(reshape(builder_.integers(values), longest.shape()), longest.type);
    };
    return cast(reshape(builder_.caches()->length(), {}), longest.type) * constant(slopes) + constant(bases);
  }

  bool keeps_numbers_linear() const {
    const auto is_known = [&](const std::optional<Value>& value) {
      return !value || (builder_.is_constant(*value) && !is_float(value->type));
    };
    if (count(prefix) + count(weights) > 0 || !std::ranges::all_of(inputs_, is_known)) return false;
    if (is_among("Add Sub Neg Concat", node_)) return true;
    if (is_among("Gather Slice Reshape Squeeze Unsqueeze", node_))
      return kind(0) == number && count(number) == 1;
    if (node_.kind == "Mul") return count(number) == 1;
    if (node_.kind == "Where") return kind(0) == fixed;
    if (node_.kind == "Cast")
      return shortest_result().type == DataType::int32 || shortest_result().type == DataType::int64;
    if (node_.kind == "Range")
      return kind(0) == number && kind(2) == fixed &&
             difference(input(1), input(0)) == difference(shortest(1), shortest(0));
    // Two lines that lie alike at both ends do not cross between them.
    return inputs_.size() == 2 && is_among("Equal Less LessOrEqual Greater GreaterOrEqual Min Max", node_) &&
           integers_of(sign(input(0) - input(1))) == integers_of(sign(shortest(0) - shortest(1)));
  }

  static Shape difference(const Value& a, const Value& b) { return integers_of(a - b); }

  std::vector<Value> numbers() const {
    std::vector<Value> outputs = plain();
    require_growable(builder_.is_constant(outputs[0]));
    if (integers_of(outputs[0]) != integers_of(shortest_result())) growth_.kinds_[node_.outputs[0]] = number;
    return outputs;
  }

  std::vector<Value> over_growing_axes() {
    constexpr std::string_view by_position =
        "Add Sub Mul Div Neg Abs Min Max Pow Sqrt Exp Tanh Sigmoid Sin Cos Clip Equal Less LessOrEqual "
        "Greater GreaterOrEqual And Or Xor Not IsNaN Where Cast CastLike Identity Transpose Squeeze "
        "Unsqueeze Expand ConstantOfShape Range Trilu Softmax";
    if (is_among(by_position, node_)) return plain();
    if (is_among("Reshape Flatten", node_)) return reshaped();
    if (is_product()) return product();
    require_growable(count(weights) == 0);
    if (node_.kind == "CumSum" && node_.get<Index>("reverse", 0) == 0) return plain();
    if (node_.kind == "ReduceSum") return summed();
    if (node_.kind == "Concat") return concatenated();
    if (node_.kind == "Slice") return {sliced()};
    if (is_among("Gather GatherND", node_)) return gathered();
    require_growable(
        is_among("Attention com.microsoft.GroupQueryAttention com.microsoft.MultiHeadAttention", node_));
    return attended();
  }

  /// Each growing axis must stay whole, with as many elements before and after it.
  std::vector<Value> reshaped() const {
    const auto outline = [&](const Value& longest, const Value& at_shortest) {
      Shape sizes;
      Index next = 0;
      for (const Index axis : growing_axes(longest, at_shortest))
        sizes.insert(sizes.end(),
                     {longest.layout.axes(std::exchange(next, axis + 1), axis).count(), longest.size(axis)});
      return sizes;
    };
    std::vector<Value> outputs = plain();
    require_growable(outline(input(0), shortest(0)) == outline(outputs[0], shortest_result()));
    return outputs;
  }

  std::vector<Value> product() const {
    std::vector<Value> outputs = plain();
    const std::size_t left = growing_axes(0).size();
    const std::size_t right = growing_axes(1).size();
    const std::size_t result = growing_axes(outputs[0], shortest_result()).size();
    if (left == 1 && right == 1 && result == 0) {
      require_growable(!builder_.is_constant(outputs[0]));
      growth_.attended_.insert(latest<MatMul>().output.storage);
    } else {
      require_growable(left + right == 1 && result == 1 && count(weights) == 0);
    }
    return outputs;
  }

  std::vector<Value> summed() {
    Value x = input(0);
    for (const Index axis : growing_axes(0))
      x = where(iota(builder_, x.size(axis), x.rank() - 1 - axis) < following_length(x.size(axis)), x,
                like(x, 0));
    inputs_[0] = x;
    return plain();
  }

  std::vector<Value> concatenated() const {
    const bool appends = inputs_.size() == 2 && builder_.caches()->is_past(input(0));
    require_growable(!appends || kind(1) == fixed);
    std::vector<Value> outputs = plain();
    const Index axis = checked_axis(node_.required<Index>("axis"), outputs[0].rank());
    const Index size = outputs[0].size(axis);
    Index end = 0;
    for (std::size_t i = 0; i < inputs_.size() && !appends; ++i) {
      end += input(i).size(axis);
      if (!grows_along(i, axis) || end == size) continue;
      // What follows the part that grows moves up to its real end.
      const Value places = iota(builder_, size);
      const Value real_end = following_length(end);
      const Value sources = where(places < real_end, places, places - real_end + static_cast<double>(end));
      return {gather(outputs[0], at_most(sources, static_cast<double>(size - 1)), axis)};
    }
    return outputs;
  }

  /// Where the op starts along an axis, as the offset, and its step, as the stride.
  Layout slice_along(Index axis, bool at_longest) const {
    Inputs probe = inputs_;
    for (std::size_t i = 0; i < probe.size() && !at_longest; ++i) {
      if (probe[i]) probe[i] = shortest(i);
    }
    Value& data = probe[0].value();  // NOLINT(bugprone-unchecked-optional-access): it throws.
    data.layout = {data.shape(), Shape(data.rank())};
    data.layout.strides[axis] = 1;
    return find_op(node_.kind).lower({node_, *data.builder, probe}).values[0].layout.axes(axis, axis + 1);
  }

  Value sliced() const {
    Value x = input(0);
    for (Index axis = 0; axis < x.rank(); ++axis) {
      const Layout longest = slice_along(axis, true);
      const Layout at_shortest = slice_along(axis, false);
      require_growable(longest.strides == at_shortest.strides);
      if (longest.offset == at_shortest.offset) {
        x = slice(x, axis, longest.offset, longest.size(0), longest.stride(0));
        continue;
      }
      require_growable(longest.offset - at_shortest.offset == span_ && longest.shape == at_shortest.shape);
      x = gather(x,
                 iota(builder_, longest.size(0)) * static_cast<double>(longest.stride(0)) +
                     following_length(longest.offset),
                 axis);
    }
    return x;
  }

  /// A negative index counts from an axis's real end.
  std::vector<Value> gathered() {
    if (kind(0) == fixed) return plain();
    const Value indices = input(1);
    if (node_.kind == "GatherND") {
      require_growable(std::ranges::none_of(integers_of(indices), [](Index index) { return index < 0; }));
    } else if (const Index axis = checked_axis(node_.get<Index>("axis", 0), input(0).rank());
               grows_along(0, axis)) {
      inputs_[1] =
          where(indices < 0, indices + cast(following_length(input(0).size(axis)), indices.type), indices);
    }
    return plain();
  }

  /// What grows must be the caches, or else span all the keys.
  std::vector<Value> attended() const {
    Shape spans;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (kind(i) != prefix || builder_.caches()->is_past(input(i))) continue;
      for (const Index axis : growing_axes(i)) spans.push_back(input(i).size(axis));
    }
    std::vector<Value> outputs = plain();
    const Instruction& attention = latest<Attention>();
    constexpr std::size_t presents_end = 3;
    require_growable(kind(0) == fixed && count(prefix) >= 2 && outputs.size() == presents_end &&
                     attention.nodes == std::vector{builder_.node()});
    const Index keys = attention.inputs[1].size(-1);
    // Causal attention without a past counts from the first key, however many there are.
    require_growable(std::ranges::count(spans, keys) == std::ssize(spans) &&
                     std::get<Attention>(attention.primitive).fresh_keys != keys);
    growth_.attended_.insert(attention.output.storage);
    return outputs;
  }

  Growth& growth_;
  const Node& node_;
  Inputs inputs_;
  Builder& builder_;
  Index span_;
};

Growth::Growth(const InPlace& in_place, const std::map<ValueId, Value>& shortest)
    : in_place_(in_place), shortest_(shortest) {
  for (const InPlace::Cache& cache : in_place.caches) kinds_[cache.past] = prefix;
  for (const ValueId mask : in_place.masks) kinds_[mask] = prefix;
}

std::vector<Value> Growth::lower(const Node& node, Inputs inputs, Builder& builder) {
  if (std::ranges::any_of(node.inputs, [&](ValueId id) { return varies(id); }))
    return Step(*this, node, std::move(inputs), builder).lower();
  return find_op(node.kind).lower({node, builder, std::move(inputs)}).values;
}

void Growth::finish(Builder& builder) const {
  Function& function = builder.function();
  const auto is_attended = [&](const Instruction& each) { return attended_.contains(each.output.storage); };
  Index unserved = std::ranges::count_if(function.instructions, is_attended);
  allow_approximations(function);
  recognize_attention(function);
  for (Instruction& instruction : function.instructions) {
    auto* const attention = std::get_if<Attention>(&instruction.primitive);
    if (!attention || !is_attended(instruction)) continue;
    --unserved;
    if (attention->length_offset) continue;
    const Index keys = instruction.inputs[1].size(-1);
    attention->length_offset = keys - in_place_.longest;
    instruction.inputs.push_back(broadcast_to(builder.caches()->length(),
                                              joined(instruction.output.layout.axes(0, -1).shape, {keys})));
  }
  require_growable(unserved == 0);
}

}  // namespace anygpu::detail

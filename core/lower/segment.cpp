#include "lower/segment.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/caches.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"
#include "lower/growth.hpp"
#include "lower/op_table.hpp"
#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

Value as_declared(const Value& value, const Encoding& declared) {
  if (declared.is_quantized() && value.type != declared.type) {
    fail<ModelError>("the result is declared as quantised {}, but the op gives {}", name_of(declared.type),
                     name_of(value.type));
  }
  check_quantization(declared, value.shape());
  return cast(value, declared.type);
}

void check_shape(const Shape& shape, const std::optional<Shape>& declared, std::size_t output) {
  const auto fits = [](Index stated, Index size) { return stated < 0 || stated == size; };
  if (!declared || std::ranges::equal(*declared, shape, fits)) return;
  fail<ModelError>("output {} is declared with the shape {}, but the inputs make it {}", output,
                   describe(*declared), describe(shape));
}

class SegmentLowering {
 public:
  SegmentLowering(const Model& model, const SegmentStart& start, const Evaluator& evaluate,
                  Growth* growth = nullptr)
      : model_(model), start_(start), builder_(evaluate), growth_(growth) {
    if (start.in_place) add_caches(*start.in_place);
  }

  const std::map<ValueId, Value>& values() const { return values_; }

  void lower_nodes() {
    try {
      std::size_t& at = segment_.end;
      for (at = start_.node; at < model_.nodes.size() && find_op(model_.nodes[at].kind).lower; ++at)
        lower_node(at);
    } catch (const ValuesNeeded& needed) {
      segment_.needed = needed.value;
    } catch (const Pause& pause) {
      Segment::Paused& paused = segment_.pause.emplace(Segment::Paused{.trips = pause.trips});
      for (const Value& value : pause.values) paused.values.push_back(exported(value));
      if (pause.number) paused.number = exported(*pause.number);
    }
    if (start_.in_place && segment_.end != model_.nodes.size()) throw NotInPlace{};
  }

  Segment finish() {
    if (start_.in_place) keep_presents(*start_.in_place);
    collect_results();
    if (start_.in_place) check_reads_follow_appends();
    if (growth_) growth_->finish(builder_);
    drop_unused_constants();
    segment_.function = std::move(builder_.function());
    return std::move(segment_);
  }

 private:
  void add_caches(const InPlace& in_place) {
    Caches& caches = caches_.emplace(builder_);
    builder_.set_caches(&caches);
    segment_.inputs.push_back(no_value);
    for (const auto& [past, present, axis, form] : in_place.caches) {
      const Signature& signature = start_.live.at(past);
      segment_.inputs.push_back(past);
      segment_.reads.push_back(past);
      values_[past] = caches.add(signature.type, form, signature.layout.shape, axis);
    }
  }

  /// They are the only results that need not be row-major.
  void keep_presents(const InPlace& in_place) {
    for (const InPlace::Cache& cache : in_place.caches) {
      if (!values_.contains(cache.present) || std::ranges::count(model_.output_values, cache.present) != 1)
        throw NotInPlace{};
      builder_.caches()->check_present(values_.at(cache.past).storage, values_.at(cache.present));
      segment_.results.emplace(cache.present, values_.at(cache.present));
    }
  }

  void check_reads_follow_appends() {
    Function& function = builder_.function();
    remove_dead_code(function);
    const Uses uses(function);
    for (const StorageId cache : function.caches) {
      if (!uses.readers[cache].empty() && *uses.readers[cache].begin() <= uses.writers[cache][0])
        throw NotInPlace{};
    }
  }

  const Value& value_of(ValueId id) {
    if (const auto known = values_.find(id); known != values_.end()) return known->second;
    if (id < std::ssize(model_.constants) && model_.constants[id])
      return values_[id] = builder_.constant(model_.constants[id]);
    const auto live = start_.live.find(id);
    if (live == start_.live.end())
      fail<ModelError>(
          "one of the inputs is a sequence or an empty optional, but this op takes only tensors");
    const auto& [type, layout, constant] = live->second;
    segment_.reads.push_back(id);
    if (constant) {
      builder_.narrow(values_[id] = {builder_.constant(constant).with(layout).with_type(type), &builder_});
      return values_[id];
    }
    segment_.inputs.push_back(id);
    const Value& input = values_[id] = builder_.input(type, layout.shape);
    ports_.insert(input.storage);
    return input;
  }

  void resume() {
    std::deque<Resumption> resumptions;
    for (const auto& [number, ids] : start_.answers) {
      std::vector<Value>& values = resumptions.emplace_back(number).values;
      for (const ValueId id : ids) values.push_back(value_of(id));
    }
    builder_.set_resumptions(std::move(resumptions));
  }

  void lower_node(std::size_t position) {
    const Node& node = model_.nodes[position];
    builder_.set_node(static_cast<int>(position));
    try {
      std::vector<std::optional<Value>> inputs;
      inputs.reserve(node.inputs.size());
      for (const ValueId id : node.inputs)
        inputs.push_back(id == no_value ? std::nullopt : std::optional(value_of(id)));
      for (const std::optional<Value>& input : inputs) {
        if (input) check_magnitudes(input->shape(), "the shape of an input");
      }
      const int computations = builder_.computations();
      if (position == start_.node) resume();
      std::vector<Value> outputs = growth_
                                       ? growth_->lower(node, std::move(inputs), builder_)
                                       : find_op(node.kind).lower({node, builder_, std::move(inputs)}).values;
      if (builder_.computations() != computations) {
        for (Value& output : outputs) {
          if (builder_.function().form_of(output) != output.type) output = rounded(output);
        }
      }
      for (std::size_t i = 0; i < std::min(outputs.size(), node.results.size()); ++i)
        outputs[i] = as_declared(outputs[i], node.results[i]);
      bind_outputs(node, outputs);
    } catch (const Error&) {
      rethrow_within(node.label());
    }
  }

  void bind_outputs(const Node& node, const std::vector<Value>& outputs) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == no_value) continue;
      if (i >= outputs.size()) {
        fail<UnsupportedError>(
            "output {} is not supported: with these attributes, anygpu computes only the first {} of the "
            "op's outputs",
            i, outputs.size());
      }
      if (outputs[i].rank() > max_rank) {
        fail<UnsupportedError>(
            "output {} has the shape {}, but tensors of more than {} axes are not supported", i,
            describe(outputs[i].shape()), max_rank);
      }
      if (i < node.result_shapes.size()) check_shape(outputs[i].shape(), node.result_shapes[i], i);
      element_count(outputs[i].shape());  // A view alone may have a negative or absurd size.
      builder_.narrow(outputs[i]);
      values_.emplace(node.outputs[i], outputs[i]);
    }
  }

  /// The value in a form that outlives the segment: a constant, or a whole input or output.
  View exported(const Value& value) {
    Function& function = builder_.function();
    if (builder_.is_constant(value)) return value;
    const DataType form = writable_form(value.type);
    const Layout dense = Layout::row_major(value.shape());
    const Storage& storage = function.storages[value.storage];
    const bool is_as_a_tensor = storage.form == form && storage.count == value.count() &&
                                value.layout.offset == 0 && value.layout.is_row_major();
    const bool changes_later = std::ranges::count(function.caches, value.storage) > 0;
    View result = is_as_a_tensor && !changes_later ? value.with(dense) : builder_.copy(value, dense, form);
    if (!function.is_constant(result) && ports_.insert(result.storage).second)
      function.outputs.push_back(result.storage);
    return result;
  }

  void collect_results() {
    for (std::size_t position = start_.node; position < segment_.end; ++position) {
      builder_.set_node(static_cast<int>(position));
      for (const ValueId id : model_.nodes[position].outputs) {
        if (id == no_value || start_.last_uses[id] < segment_.end || segment_.results.contains(id)) continue;
        if (growth_ && growth_->varies(id)) throw CannotGrow{};
        segment_.results.emplace(id, exported(values_.at(id)));
      }
    }
  }

  /// Folding leaves its intermediate values behind, and plans are kept for long.
  void drop_unused_constants() {
    Function& function = builder_.function();
    std::vector<bool> used(function.storages.size());
    for (const auto& [id, view] : segment_.results) used[view.storage] = true;
    if (segment_.pause) {
      for (const View& view : segment_.pause->values) used[view.storage] = true;
    }
    for (const Instruction& instruction : function.instructions) {
      for (const View& view : instruction.reads()) used[view.storage] = true;
    }
    for (std::size_t storage = 0; storage < used.size(); ++storage) {
      if (!used[storage]) function.storages[storage].constant = nullptr;
    }
  }

  const Model& model_;
  const SegmentStart& start_;
  Builder builder_;
  Growth* growth_;
  std::optional<Caches> caches_;
  std::map<ValueId, Value> values_;
  std::set<StorageId> ports_;  ///< The function's inputs and outputs.
  Segment segment_;
};

Segment lower_for_all_lengths(const Model& model, const SegmentStart& start, const Evaluator& evaluate) {
  InPlace exact = *start.in_place;
  const Index span = std::exchange(exact.longest, exact.shortest) - exact.shortest;
  SegmentStart shortest = start;
  shortest.in_place = &exact;
  for (const InPlace::Cache& cache : exact.caches)
    shortest.live.at(cache.past).layout.shape[cache.axis] -= span;
  for (const ValueId mask : exact.masks) shortest.live.at(mask).layout.shape.back() -= span;
  SegmentLowering low(model, shortest, evaluate);
  low.lower_nodes();
  Growth growth(*start.in_place, low.values());
  SegmentLowering high(model, start, evaluate, &growth);
  high.lower_nodes();
  return high.finish();
}

}  // namespace

Segment lower_segment(const Model& model, const SegmentStart& start, const Evaluator& evaluate) {
  if (!start.in_place || start.in_place->shortest == start.in_place->longest) {
    SegmentLowering lowering(model, start, evaluate);
    lowering.lower_nodes();
    return lowering.finish();
  }
  // What is wrong at either end may be right at the caches' own length.
  try {
    return lower_for_all_lengths(model, start, evaluate);
  } catch (const CancelledError&) {
    throw;
  } catch (const Error&) {
    throw CannotGrow{};
  } catch (const NotInPlace&) {
    throw CannotGrow{};
  }
}

}  // namespace anygpu::detail

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// Of logarithms of probabilities, as [batch, classes, others...].
Value negative_log_likelihood(const Call& in, const Value& x) {
  constexpr Input weights_input{2, "weight"};
  require_float(x);
  require_rank(x, 2, max_rank);
  const Value& target = in[1];
  if (const Shape expected = joined({x.size(0)}, slice_of(x.shape(), 2, x.rank()));
      target.shape() != expected)
    fail<ModelError>("expected targets of the shape {}, found {}", describe(expected),
                     describe(target.shape()));
  const auto* ignored = in.node().find<Index>("ignore_index");
  const Value is_ignored =
      ignored ? equal(target, static_cast<double>(*ignored)) : in.builder().scalar(0, DataType::boolean);
  const Value classes = where(is_ignored, like(target, 0), target);
  const Value picked =
      squeeze(lower_as(in, "GatherElements", {x, unsqueeze(classes, 1)}, {{"axis", Index{1}}})[0], {1});
  const Value weights =
      in.has(weights_input) ? gather(reshape(in[weights_input], {x.size(1)}), classes, 0) : like(x, 1);
  const auto counted = [&](const Value& each) {
    return broadcast_to(where(is_ignored, like(x, 0), each), target.shape());
  };
  Value losses = counted(-picked * weights);
  const std::string_view reduction = in.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none") return losses;
  const auto total = [](const Value& each) {
    return reshape(reduce(Fn::add, each, all_axes(each.rank())), {});
  };
  return reduction == "sum" ? total(losses) : total(losses) / total(counted(weights));
}

Outputs softmax_cross_entropy(const Call& in) {
  const Value logarithms = normalize_along({Normalize::log_softmax}, in[0], 1);
  return {{negative_log_likelihood(in, logarithms), logarithms}};
}

constexpr OpRow loss_rows[] = {
    {"NegativeLogLikelihoodLoss", 2, 3, "ignore_index reduction",
     [](const Call& in) -> Outputs { return negative_log_likelihood(in, in[0]); }},
    {"SoftmaxCrossEntropyLoss", 2, 3, "ignore_index reduction", softmax_cross_entropy},
};

}  // namespace

std::span<const OpRow> loss_ops() { return loss_rows; }

}  // namespace anygpu::detail

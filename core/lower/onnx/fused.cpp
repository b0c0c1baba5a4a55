// The ops of com.microsoft that ONNX Runtime's optimisers make of several standard ones.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/onnx/window.hpp"

namespace anygpu::detail {
namespace {

Value plus_optional(const Value& x, const Call& in, Input addend) {
  return in.has(addend) ? x + in[addend] : x;
}

Outputs fused_matmul(const Call& in) {
  const auto matrix = [&](Value x, std::string_view transposes_batch, std::string_view transposes) {
    if (x.rank() < 2) return x;
    if (in.flag(transposes_batch)) x = move_axis(x, 0, -2);
    return in.flag(transposes) ? move_axis(x, -1, -2) : x;
  };
  return matmul(matrix(in[0], "transBatchA", "transA"), matrix(in[1], "transBatchB", "transB")) *
         in.real("alpha", 1);
}

Outputs skip_layer_norm(const Call& in) {
  constexpr Input skip_input{1, "skip"};
  constexpr Input scale_input{2, "gamma"};
  constexpr Input shift_input{3, "beta"};
  constexpr Input bias_input{4, "bias"};
  const Value sum = plus_optional(in[0] + in[skip_input], in, bias_input);
  std::vector<Value> outputs =
      lower_in_place_of(in, "LayerNormalization", {sum, in[scale_input], in.optional(shift_input)},
                        {{"epsilon", in.real("epsilon", 1e-12F)}});
  outputs.resize(4, sum);  // The sum is the last, after the optional statistics.
  return outputs;
}

/// The standard op that the attribute "activation" names.
std::string_view activation_of(const Call& in) {
  return in.choice("activation", {"Identity", "Relu", "Tanh", "Sigmoid", "Softplus", "Softsign", "HardSwish",
                                  "LeakyRelu", "Elu", "ThresholdedRelu", "Selu", "HardSigmoid", "Clip"});
}

Outputs fused_conv(const Call& in) {
  const Value y = lower_in_place_of(in, "Conv", {in[0], in[1], in.optional(2)}, in.node().attributes)[0];
  const std::string_view kind = activation_of(in);
  const std::array<const char*, 2> names{kind == "Clip" ? "min" : "alpha", kind == "Clip"   ? "max"
                                                                           : kind == "Selu" ? "gamma"
                                                                                            : "beta"};
  const auto parameters = in.node().get<std::vector<float>>("activation_params", {});
  Attributes attributes;
  for (std::size_t i = 0; i < std::min(parameters.size(), names.size()); ++i)
    attributes[names[i]] = parameters[i];
  return lower_as(in, kind, {plus_optional(y, in, {3, "Z"})}, attributes)[0];
}

Outputs fused_gemm(const Call& in) {
  const Value y = lower_in_place_of(in, "Gemm", {in[0], in[1], in.optional(2)}, in.node().attributes)[0];
  const std::string_view kind = activation_of(in);
  Attributes attributes;
  for (const auto& [given, name] : {std::pair{"activation_alpha", kind == "Clip" ? "min" : "alpha"},
                                    {"activation_beta", kind == "Clip" ? "max" : "beta"},
                                    {"activation_gamma", "gamma"}}) {
    if (const auto* value = in.node().find<float>(given)) attributes[name] = *value;
  }
  return lower_as(in, kind, {y}, attributes)[0];
}

Outputs nhwc_conv(const Call& in) {
  const auto channels_first = [](const Value& x) {
    require_rank(x, 3, 5);
    return move_axis(x, -1, 1);
  };
  return move_axis(
      lower_in_place_of(in, "Conv", {channels_first(in[0]), channels_first(in[1]), in.optional(2)},
                        in.node().attributes)[0],
      1, -1);
}

Outputs bias_split_gelu(const Call& in) {
  const Value x = in[0] + in[1];
  require_rank(x, 1, max_rank);
  const Index half = x.size(-1) / 2;
  return slice(x, -1, 0, half) * gelu(slice(x, -1, half, x.size(-1) - half), false);
}

/// With a skip, the sum that it normalises is a second output.
Outputs image_group_norm(const Call& in) {
  constexpr Input skip_input{3, "skip"};
  constexpr Input bias_input{4, "bias"};
  require_rank(in[0], 4, 4);
  const Index channel_axis = in.flag("channels_last", true) ? 3 : 1;
  Value x = move_axis(in[0], channel_axis, 1);
  if (in.has(skip_input)) {
    const Value& skip = in[skip_input];
    x = x +
        (skip.rank() == 4 ? move_axis(skip, channel_axis, 1) : reshape(skip, {x.size(0), x.size(1), 1, 1}));
  }
  if (in.has(bias_input)) x = x + per_channel(in[bias_input], x);
  const Value y =
      lower_as(in, "GroupNormalization", {x, cast(in[1], x.type), cast(in[2], x.type)},
               {{"num_groups", in.required<Index>("groups")}, {"epsilon", in.real("epsilon", 1e-5F)}})[0];
  return {{move_axis(in.flag("activation") ? y * sigmoid(y) : y, 1, channel_axis),
           move_axis(x, 1, channel_axis)}};
}

constexpr OpRow fused_rows[] = {
    {"com.microsoft.FusedConv", 2, 4,
     "activation activation_params auto_pad dilations group kernel_shape pads strides", fused_conv},
    {"com.microsoft.FusedGemm", 2, 3,
     "activation activation_alpha activation_beta activation_gamma alpha beta transA transB", fused_gemm},
    {"com.microsoft.NhwcConv", 2, 3, convolution_attributes, nhwc_conv},
    {"com.microsoft.GroupNorm", 3, 3, "activation channels_last epsilon groups", image_group_norm},
    {"com.microsoft.SkipGroupNorm", 4, 5, "activation channels_last epsilon groups", image_group_norm},
    {"com.microsoft.BiasAdd", 3, 3, "", [](const Call& in) -> Outputs { return in[0] + in[1] + in[2]; }},
    {"com.microsoft.BiasSplitGelu", 2, 2, "", bias_split_gelu},
    {"com.microsoft.QuickGelu", 1, 1, "alpha",
     [](const Call& in) -> Outputs { return in[0] * sigmoid(in[0] * in.real("alpha", 1.702F)); }},
    {"com.microsoft.GemmFastGelu", 2, 3, "",
     [](const Call& in) -> Outputs { return gelu(plus_optional(matmul(in[0], in[1]), in, 2), true); }},
    {"com.microsoft.Gelu", 1, 1, "", [](const Call& in) -> Outputs { return gelu(in[0], false); }},
    {"com.microsoft.BiasGelu", 2, 2, "",
     [](const Call& in) -> Outputs { return gelu(in[0] + in[1], false); }},
    {"com.microsoft.FastGelu", 1, 2, "",
     [](const Call& in) -> Outputs { return gelu(plus_optional(in[0], in, 1), true); }},
    {"com.microsoft.FusedMatMul", 2, 2, "alpha transA transB transBatchA transBatchB", fused_matmul},
    {"com.microsoft.SkipLayerNormalization", 3, 5, "epsilon", skip_layer_norm},
};

}  // namespace

std::span<const OpRow> fused_ops() { return fused_rows; }

}  // namespace anygpu::detail

// The float ops of com.microsoft that ONNX Runtime's optimiser leaves in the models that are then quantised.
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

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

constexpr OpRow fused_rows[] = {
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

// Counter-based random numbers. An element's bits depend only on the seed, its position and how many draws
// the session has made, so every device gives the same stream.
#include <bit>
#include <numbers>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// float32 multiples of 2^-24 in [0, 1). Each element owns two counters, and `which` picks one.
Value uniform(const Call& in, const Shape& shape, std::uint32_t key, int which = 0) {
  const Value& nonce = in[in.node().inputs.size() - 1];
  const Value counter = cast(iota(in.builder(), element_count(shape)), uint32) * 2 + which;
  const Value bits = apply(Fn::philox, {counter, nonce, like(nonce, key)});
  return reshape(cast(bits & like(bits, 0xffffff00), float32) * 0x1p-32, shape);
}

std::uint32_t key_of(const Call& in) { return std::bit_cast<std::uint32_t>(in.required<float>("seed")); }

template <bool normal, bool like_input>
Outputs random(const Call& in) {
  constexpr Input shape_input{0, "shape"};  // Only TFLite gives it so.
  const Shape shape = like_input            ? in[0].shape()
                      : in.has(shape_input) ? in.integers(shape_input)
                                            : in.required<Shape>("shape");
  const DataType type = in.type("dtype", like_input ? in[0].type : float32);
  if (!is_float(type)) fail<ModelError>("'dtype' must be a floating-point type, but it is {}", name_of(type));
  const std::uint32_t key = key_of(in);
  const Value first = uniform(in, shape, key);
  if (!normal) return cast(first * (in.real("high", 1) - in.real("low", 0)) + in.real("low", 0), type);

  // Box and Muller's transform.
  const Value wave = apply(Fn::cos, {uniform(in, shape, key, 1) * (2 * std::numbers::pi)});
  return cast(sqrt(log1p(-first) * -2) * wave * in.real("scale", 1) + in.real("mean", 0), type);
}

Outputs bernoulli(const Call& in) {
  require_float(in[0]);
  return cast(uniform(in, in[0].shape(), key_of(in)) < cast(in[0], float32), in.type("dtype", in[0].type));
}

/// Each draw bisects the running sum of its row's probabilities. TFLite gives the number of draws as an
/// input.
Outputs multinomial(const Call& in) {
  constexpr Input samples_input{1, "num_samples"};
  const Value& logits = in[0];
  require_rank(logits, 2, 2);
  const Index classes = logits.size(1);
  const Index samples = in.has(samples_input) ? saturating_cast<std::int32_t>(in.number(samples_input))
                                              : in.integer("sample_size", 1);
  if (classes == 0)
    fail<ModelError>("there are no classes to draw from: the shape is {}", describe(logits.shape()));
  const Value sums = running(Fn::add, normalize_along({Normalize::softmax}, cast(logits, float32), 1), 1);
  const Value bar = uniform(in, {logits.size(0), samples}, key_of(in)) * slice(sums, 1, classes - 1, 1);
  const Value drawn = bisect(bar, classes - 1, [&](const Value& at) { return pick_in_rows(sums, at); });
  return cast(drawn, in.type("dtype", int32));
}

Outputs dropout(const Call& in) {
  constexpr Input ratio_input{1, "ratio"};
  constexpr Input training_mode_input{2, "training_mode"};
  const Value& x = in[0];
  if (!in.has(training_mode_input) || in.number(training_mode_input) == 0) {
    return {{x, broadcast_to(in.builder().scalar(1, in.node().opset < 10 ? x.type : boolean), x.shape())}};
  }
  const Value ratio = in.has(ratio_input) ? reshape(in[ratio_input], {}) : like(x, 0.5);
  const Value kept = logical_not(uniform(in, x.shape(), in.required<Index>("seed")) < cast(ratio, float32));
  return {{where(kept, x / cast(1 - ratio, x.type), like(x, 0)), kept}};
}

constexpr OpRow random_rows[] = {
    {"RandomUniform", 0, 1, "dtype high low seed shape", random<false, false>},
    {"RandomUniformLike", 1, 1, "dtype high low seed", random<false, true>},
    {"RandomNormal", 0, 1, "dtype mean scale seed shape", random<true, false>},
    {"RandomNormalLike", 1, 1, "dtype mean scale seed", random<true, true>},
    {"Bernoulli", 1, 1, "dtype seed", bernoulli},
    {"Multinomial", 1, 2, "dtype sample_size seed", multinomial},
    {"Dropout", 1, 3, "ratio seed", dropout},
};

}  // namespace

std::span<const OpRow> random_ops() { return random_rows; }

}  // namespace anygpu::detail

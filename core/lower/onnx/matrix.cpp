#include <cmath>
#include <numbers>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/einsum.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

Outputs gemm(const Call& in) {
  constexpr Input a_input{0, "A"};
  constexpr Input b_input{1, "B"};
  constexpr Input c_input{2, "C"};
  const auto matrix = [&](Input input, std::string_view transposed) {
    require_rank(in[input], 2, 2);
    return in.flag(transposed) ? permute(in[input], {1, 0}) : in[input];
  };
  const Value y = matmul(matrix(a_input, "transA"), matrix(b_input, "transB")) * in.real("alpha", 1);
  const float beta = in.real("beta", 1);
  return in.has(c_input) && beta != 0 ? y + broadcast_to(in[c_input] * beta, y.shape()) : y;
}

/// [length, bins * 2]: the real and imaginary parts of each basis vector, turned by `quarter_turns`.
Value fourier_basis(const Value& like_this, Index length, Index bins, int quarter_turns) {
  if (length > 1 << 14)
    fail<UnsupportedError>("frames of {} samples are not supported; the limit is 16384", length);
  std::vector<double> basis;
  for (Index at = 0; at < length * bins; ++at) {
    const double turns = static_cast<double>(at / bins * (at % bins) % length) /
                         static_cast<double>(length);  // NOLINT(bugprone-integer-division)
    const double angle = 2 * std::numbers::pi * (quarter_turns * 0.25 - turns);
    basis.insert(basis.end(), {std::cos(angle), std::sin(angle)});
  }
  const Value exact = like_this.builder->constant(make_constant({length, bins * 2}, basis));
  return cast(exact, compute_type(like_this.type));
}

Outputs stft(const Call& in) {
  constexpr Input signal_input{0, "signal"};
  constexpr Input frame_step_input{1, "frame_step"};
  constexpr Input window_input{2, "window"};
  constexpr Input frame_length_input{3, "frame_length"};
  const Value signal = cast(in[signal_input].rank() == 2 ? unsqueeze(in[signal_input], 2) : in[signal_input],
                            compute_type(in[signal_input].type));
  require_rank(signal, 3, 3);
  require_float(signal);
  const auto step = saturating_cast<Index>(in.number(frame_step_input));
  const Index length = in.has(frame_length_input) ? saturating_cast<Index>(in.number(frame_length_input))
                       : in.has(window_input)     ? in[window_input].count()
                                                  : signal.size(1);
  if (signal.size(2) != 1 && signal.size(2) != 2) {
    fail<ModelError>("the signal's last axis must have size 1 (real) or 2 (complex), but its shape is {}",
                     describe(signal.shape()));
  }
  if (step < 1 || length < 1 || length > signal.size(1)) {
    fail<ModelError>("cannot cut a signal of {} samples into frames of {} with a 'frame_step' of {}",
                     signal.size(1), length, step);
  }
  const Index frames = (signal.size(1) - length) / step + 1;
  const Index bins = in.flag("onesided", true) ? length / 2 + 1 : length;

  // Frames overlap, which strides can say.
  const auto transform = [&](int part) {
    const Layout& samples = signal.layout;
    Value framed =
        signal.with({{signal.size(0), frames, length},
                     {samples.stride(0), frames > 1 ? samples.stride(1) * step : 0, samples.stride(1)},
                     samples.offset + part * samples.stride(2)});
    if (in.has(window_input)) framed = framed * cast(reshape(in[window_input], {length}), signal.type);
    return matmul(framed, fourier_basis(signal, length, bins, part));
  };
  const Value spectrum = signal.size(2) == 1 ? transform(0) : transform(0) + transform(1);
  return cast(reshape(spectrum, {signal.size(0), frames, bins, 2}), in[signal_input].type);
}

constexpr OpRow matrix_rows[] = {
    {"MatMul", 2, 2, "", [](const Call& in) -> Outputs { return matmul(in[0], in[1]); }},
    {"Gemm", 2, 3, "alpha beta transA transB", gemm},
    {"Einsum", 1, any_number, "equation",
     [](const Call& in) -> Outputs { return einsum(in.required<std::string>("equation"), in.inputs()); }},
    {"STFT", 2, 4, "onesided", stft},
};

}  // namespace

std::span<const OpRow> matrix_ops() { return matrix_rows; }

}  // namespace anygpu::detail

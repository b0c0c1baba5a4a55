// Fourier transforms, and the windows and filters that go with them.
#include <cmath>
#include <numbers>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/fourier.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// Windows and filters are computed while lowering.
constexpr Index largest_table = Index{1} << 24;

Index size_from(const Call& in, Input input, Index least) {
  const auto size = saturating_cast<Index>(in.number(input));
  if (size < least) fail<ModelError>("{} must be at least {}, but it is {}", input.label(), least, size);
  if (size > largest_table) fail<UnsupportedError>("{} is {}, but the limit is 2^24", input.label(), size);
  return size;
}

/// ONNX keeps the real and the imaginary part on the last axis.
Value parts_first(const Value& signal) {
  if (signal.size(-1) != 1 && signal.size(-1) != 2) {
    fail<ModelError>("the signal's last axis must have size 1 (real) or 2 (complex), but its shape is {}",
                     describe(signal.shape()));
  }
  return move_axis(signal, -1, 0);
}

/// The spectrum of a real signal is its own mirror image, with the imaginary part negated.
Value whole_spectrum(const Value& half, Index axis, Index length) {
  const Value first = with_length(with_length(half, 0, 2), axis, length / 2 + 1);
  const Value signs =
      reshape(numbers(*half.builder, {1, -1}, half.type), joined({2}, Shape(half.rank() - 1, 1)));
  const Index mirrored = length - first.size(axis);
  return concat({first, slice(first, axis, mirrored, mirrored, -1) * signs}, axis);
}

Outputs dft(const Call& in) {
  constexpr Input length_input{1, "dft_length"};
  constexpr Input axis_input{2, "axis"};
  require_rank(in[0], 2, max_rank);
  const Value x = parts_first(in[0]);
  const Index stated = in.has(axis_input) ? saturating_cast<Index>(in.number(axis_input))
                                          : in.integer("axis", in.node().opset < 20 ? 1 : -2);
  const Index axis = 1 + checked_axis(stated, x.rank());
  if (axis == x.rank()) fail<ModelError>("'axis' must not be the last, which holds the parts of each number");
  const bool inverse = in.flag("inverse");
  const bool is_half = in.flag("onesided");
  const Index length = in.has(length_input) ? size_from(in, length_input, 1)
                       : inverse && is_half ? 2 * (x.size(axis) - 1)
                                            : x.size(axis);
  if (length < 1)
    fail<ModelError>("the signal {} is too short along axis {}", describe(in[0].shape()), stated);
  Value y = fourier_transform(
      inverse && is_half ? whole_spectrum(x, axis, length) : with_length(x, axis, length), axis, inverse);
  if (is_half) y = inverse ? slice(y, 0, 0, 1) : slice(y, axis, 0, length / 2 + 1);
  return move_axis(inverse ? y / static_cast<double>(length) : y, 0, -1);
}

Outputs stft(const Call& in) {
  constexpr Input frame_step_input{1, "frame_step"};
  constexpr Input window_input{2, "window"};
  constexpr Input frame_length_input{3, "frame_length"};
  require_rank(in[0], 2, 3);
  const Value signal = parts_first(in[0].rank() == 2 ? unsqueeze(in[0], 2) : in[0]);
  const Index samples = signal.size(2);
  const auto step = saturating_cast<Index>(in.number(frame_step_input));
  const Index length = in.has(frame_length_input) ? saturating_cast<Index>(in.number(frame_length_input))
                       : in.has(window_input)     ? in[window_input].count()
                                                  : samples;
  if (step < 1 || length < 1 || length > samples) {
    fail<ModelError>("cannot cut a signal of {} samples into frames of {} with a 'frame_step' of {}", samples,
                     length, step);
  }
  // Frames overlap, which strides can say.
  const Index frames = (samples - length) / step + 1;
  const Shape& strides = signal.layout.strides;
  Value framed = signal.with({{signal.size(0), signal.size(1), frames, length},
                              {strides[0], strides[1], frames > 1 ? strides[2] * step : 0, strides[2]},
                              signal.layout.offset});
  if (in.has(window_input)) framed = framed * cast(reshape(in[window_input], {length}), signal.type);
  const Value spectrum = fourier_transform(framed, 3);
  return move_axis(slice(spectrum, 3, 0, in.flag("onesided", true) ? length / 2 + 1 : length), 0, -1);
}

Value table_in_output_type(const Call& in, const std::vector<double>& values) {
  const DataType type = in.type("output_datatype", DataType::float32);
  return cast(numbers(in.builder(), values, compute_type(type)), type);
}

/// The coefficients are those of a constant, a cosine of one period, and one of two.
Value cosine_window(const Call& in, double constant, double once, double twice) {
  std::vector<double> values(size_from(in, {0, "size"}, 0));
  const double period = static_cast<double>(values.size()) - (in.flag("periodic", true) ? 0 : 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
    values[i] = constant - once * std::cos(angle) + twice * std::cos(2 * angle);
  }
  return table_in_output_type(in, values);
}

Outputs hamming_window(const Call& in) {
  if (in.node().opset < 29) return cosine_window(in, 25.0 / 46, 21.0 / 46, 0);
  return cosine_window(in, in.real("alpha", 0.54F), in.real("beta", 0.46F), 0);
}

/// Triangles between frequencies that are evenly spaced on the mel scale, and rounded down to bins.
Outputs mel_weight_matrix(const Call& in) {
  const Index bands = size_from(in, {0, "num_mel_bins"}, 0);
  const Index length = size_from(in, {1, "dft_length"}, 1);
  const Index bins = length / 2 + 1;
  if (bands * bins > largest_table)
    fail<UnsupportedError>("a matrix of {} bins by {} bands is past the limit of 2^24 elements", bins, bands);
  const auto mel_of = [&](Input hertz) { return 2595 * std::log10(1 + in.number(hertz) / 700); };
  const double rate = in.number({2, "sample_rate"});
  const double low = mel_of({3, "lower_edge_hertz"});
  const double step = (mel_of({4, "upper_edge_hertz"}) - low) / static_cast<double>(bands + 2);
  Shape edges = all_axes(bands + 2);
  for (Index& edge : edges) {
    const double hertz = 700 * (std::pow(10, (low + step * static_cast<double>(edge)) / 2595) - 1);
    const double bin = std::floor(static_cast<double>(length + 1) * hertz / rate);
    if (std::isnan(bin) || bin < 0 || bin > static_cast<double>(bins))
      fail<ModelError>("the bands reach {:g} Hz, but must lie between 0 and half the sample rate of {:g}",
                       hertz, rate);
    edge = static_cast<Index>(bin);
  }
  std::vector<double> weights(bins * bands);
  for (Index band = 0; band < bands; ++band) {
    const Index peak = edges[band + 1];
    for (Index bin = edges[band]; bin < std::min(std::max(edges[band + 2], peak + 1), bins); ++bin) {
      const Index foot = edges[bin < peak ? band : band + 2];
      weights[bin * bands + band] =
          bin == peak ? 1 : static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
    }
  }
  return reshape(table_in_output_type(in, weights), {bins, bands});
}

constexpr OpRow signal_rows[] = {
    {"DFT", 1, 3, "axis inverse onesided", dft},
    {"STFT", 2, 4, "onesided", stft},
    {"HannWindow", 1, 1, "output_datatype periodic",
     [](const Call& in) -> Outputs { return cosine_window(in, 0.5, 0.5, 0); }},
    {"HammingWindow", 1, 1, "alpha beta output_datatype periodic", hamming_window},
    {"BlackmanWindow", 1, 1, "output_datatype periodic",
     [](const Call& in) -> Outputs { return cosine_window(in, 0.42, 0.5, 0.08); }},
    {"MelWeightMatrix", 5, 5, "output_datatype", mel_weight_matrix},
};

}  // namespace

std::span<const OpRow> signal_ops() { return signal_rows; }

}  // namespace anygpu::detail

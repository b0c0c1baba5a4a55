// A fast Fourier transform whose butterflies are small matrix products. Signals are [parts, length, columns].
#include "lower/common/fourier.hpp"

#include <complex>
#include <numbers>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

using Complex = std::complex<double>;

/// Larger factors take fewer passes over the data, and more arithmetic in each.
constexpr Index usual_radix = 32;
constexpr Index largest_radix = 256;
constexpr Index longest_transform = Index{1} << 22;

/// exp(2 pi i * numerator / denominator), exact at the quarter turns.
Complex turn(Index numerator, Index denominator) {
  const Index rest = (numerator % denominator + denominator) % denominator;
  constexpr std::array quarters{Complex(1, 0), Complex(0, 1), Complex(-1, 0), Complex(0, -1)};
  if (4 * rest % denominator == 0) return quarters[4 * rest / denominator];
  return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(rest) / static_cast<double>(denominator));
}

/// [2, shape...], from a function of the row-major position.
template <class Element>
Value complex_constant(const Value& like_this, const Shape& shape, Element element) {
  const Index count = element_count(shape);
  std::vector<double> parts(2 * count);
  for (Index i = 0; i < count; ++i) {
    const Complex value = element(i);
    parts[i] = value.real();
    parts[count + i] = value.imag();
  }
  return reshape(numbers(*like_this.builder, parts, like_this.type), joined({2}, shape));
}

Value complex_product(const Value& x, const Value& factor) {
  if (x.size(0) == 1) return x * factor;
  const Value imaginary = slice(factor, 0, 1, 1);
  return x * slice(factor, 0, 0, 1) + slice(x, 0, 1, 2, -1) * concat({-imaginary, imaginary}, 0);
}

/// The factor of a length that the first pass takes, or 0 if all are too large.
Index radix_for(Index length) {
  if (length <= 2 * usual_radix) return length;
  for (Index radix = usual_radix; radix > 1; --radix) {
    if (length % radix == 0 && length / radix >= radix / 4) return radix;
  }
  for (Index radix = usual_radix + 1; radix <= largest_radix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

Value transform(const Value& x, Index sign);

/// Bluestein's way for any length: a convolution with a chirp, by transforms of a power of two.
Value transform_by_chirp(const Value& x, Index sign) {
  const Index length = x.size(1);
  const auto padded = next_power_of_two(2 * length - 1);
  const auto chirp_at = [&](Index i) { return turn(sign * i * i, 2 * length); };
  const Value chirp = complex_constant(x, {length, 1}, chirp_at);
  const Value filter = complex_constant(x, {padded, 1}, [&](Index i) {
    const Index distance = std::min(i, padded - i);
    return distance < length ? std::conj(chirp_at(distance)) / static_cast<double>(padded) : 0;
  });
  const Value spectrum = transform(with_length(complex_product(x, chirp), 1, padded), -1);
  return complex_product(slice(transform(complex_product(spectrum, transform(filter, -1)), 1), 1, 0, length),
                         chirp);
}

Value transform(const Value& x, Index sign) {
  const auto [parts, length, columns] = std::tuple(x.size(0), x.size(1), x.size(2));
  const Index radix = radix_for(length);
  if (radix == 0) return transform_by_chirp(x, sign);
  const Index rest = length / radix;
  const Value waves = complex_constant(
      x, {radix, radix}, [&](Index i) { return turn(sign * (i / radix) * (i % radix), radix); });
  const Value turned = concat({-slice(waves, 0, 1, 1), slice(waves, 0, 0, 1)}, 0);
  const Value matrix = reshape(parts == 1 ? waves : concat({waves, turned}, 2), {2 * radix, parts * radix});
  const Value sums = matmul(matrix, reshape(x, {parts * radix, rest * columns}));
  if (rest == 1) return reshape(sums, {2, length, columns});

  // The pass's own frequencies join the columns, which leaves the last pass's results in order.
  const Value twiddles = complex_constant(
      x, {radix, rest, 1}, [&](Index i) { return turn(sign * (i / rest) * (i % rest), length); });
  const Value next =
      permute(complex_product(reshape(sums, {2, radix, rest, columns}), twiddles), {0, 2, 1, 3});
  return reshape(transform(reshape(row_major(next), {2, rest, radix * columns}), sign), {2, length, columns});
}

}  // namespace

Value fourier_transform(const Value& x, Index axis, bool inverse) {
  require_float(x);
  const Index length = x.size(axis);
  if (length > longest_transform)
    fail<UnsupportedError>("a Fourier transform of {} samples is not supported; the limit is 2^22", length);
  const Value moved = cast(move_axis(x, axis, 1), compute_type(x.type));
  Shape shape = moved.shape();
  shape[0] = 2;
  const Value spectrum =
      x.count() == 0 ? broadcast_to(like(moved, 0), shape)
                     : transform(reshape(moved, {x.size(0), length, moved.count() / x.size(0) / length}),
                                 inverse ? 1 : -1);
  return move_axis(retyped(reshape(spectrum, shape), x.type), 1, axis);
}

}  // namespace anygpu::detail

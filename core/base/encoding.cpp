#include "base/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

std::vector<std::int32_t> zero_points_of(const Quantization& quantization) {
  std::vector<std::int32_t> points = quantization.zero_points;
  points.resize(quantization.scales.size());
  return points;
}

void require_one_scale(const Encoding& encoding) {
  const std::size_t count = encoding.quantization.scales.size();
  if (count == 0)
    fail<UnsupportedError>("this op needs a quantised tensor, but was given {} with no scale",
                           name_of(encoding.type));
  if (count > 1) {
    fail<UnsupportedError>(
        "per-channel quantisation is not supported here: the {} tensor has {} scales, and must have one",
        name_of(encoding.type), count);
  }
}

}  // namespace

float Encoding::scale() const {
  require_one_scale(*this);
  return quantization.scales[0];
}

int Encoding::zero_point() const {
  require_one_scale(*this);
  return zero_points_of(quantization)[0];
}

void check_quantization(const Encoding& encoding) {
  using enum DataType;
  const auto& [scales, zero_points, axis] = encoding.quantization;
  if (!zero_points.empty() && zero_points.size() != scales.size()) {
    fail<ModelError>("expected a zero point for each of the {} scales, found {} zero points", scales.size(),
                     zero_points.size());
  }
  if (scales.empty()) return;
  if (constexpr std::array types{int2, int4, uint4, uint8, int8, int16, int32, int64};
      std::ranges::count(types, encoding.type) == 0) {
    fail<ModelError>(
        "a tensor of {} cannot have scales; only integers of up to 8 bits, int16, and int32 or int64 biases "
        "can",
        name_of(encoding.type));
  }
  for (const float scale : scales) {
    if (!std::isfinite(scale) || scale <= 0)
      fail<ModelError>("expected a finite scale above 0, found {}", scale);
  }
  const auto [low, high] = range_of(encoding.type == int64 ? int32 : encoding.type);
  for (const std::int32_t point : zero_points) {
    if (point >= low && point <= high) continue;
    fail<ModelError>("expected a zero point from {} to {} for {}, found {}", low, high,
                     name_of(encoding.type), point);
  }
}

void check_quantization(const Encoding& encoding, const Shape& shape) {
  check_quantization(encoding);
  const auto& [scales, zero_points, axis] = encoding.quantization;
  if (scales.size() > 1 && (axis < 0 || axis >= std::ssize(shape) || shape[axis] != std::ssize(scales))) {
    fail<ModelError>("expected one scale, or one for each position along axis {} of {}, found {} scales",
                     axis, describe(shape), scales.size());
  }
}

bool mean_the_same(const Quantization& a, const Quantization& b) {
  return a.scales == b.scales && zero_points_of(a) == zero_points_of(b) &&
         (a.scales.size() <= 1 || a.axis == b.axis);
}

std::string describe(const Quantization& quantization) {
  return fmt::format("the scale {} and the zero point {}", fmt::join(quantization.scales, ", "),
                     fmt::join(zero_points_of(quantization), ", "));
}

Multiplier Multiplier::of(double real) {
  int exponent = 0;
  double mantissa = std::round(std::ldexp(std::frexp(real, &exponent), 31));
  if (mantissa == 0x1p31) {
    mantissa /= 2;
    ++exponent;
  }
  if (!std::isfinite(real) || exponent > 30)
    fail<UnsupportedError>(
        "rescaling by {} is not supported: the ratio of the input and output scales must be below 2^30",
        real);
  return exponent < -31 ? Multiplier{} : Multiplier{static_cast<std::int32_t>(mantissa), exponent};
}

std::pair<double, double> range_of(Clamp clamp, const Encoding& encoding) {
  const DataType type = encoding.type;
  const double most =
      type == DataType::float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  auto [low, high] = is_float(type) || size_of(type) == 8 ? std::pair(-most, most) : range_of(type);
  const auto stored = [&](float real) {
    return encoding.is_quantized() ? quantize_scalar(real, encoding) : real;
  };
  if (clamp != Clamp::none) low = std::max(low, stored(clamp == Clamp::relu1 ? -1 : 0));
  if (clamp > Clamp::relu) high = stored(clamp == Clamp::relu1 ? 1 : 6);
  return {low, high};
}

double quantize_scalar(float real, const Encoding& encoding) {
  const auto [low, high] = range_of(encoding.type);
  return std::clamp(static_cast<double>(std::round(real / encoding.scale())) + encoding.zero_point(), low,
                    high);
}

}  // namespace anygpu::detail

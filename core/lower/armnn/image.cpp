// Pooling and resizing. An 8- or 16-bit image with no scale is treated as quantised, with the same scale in
// and out.
#include <algorithm>

#include "lower/armnn/op_tables.hpp"
#include "lower/armnn/operands.hpp"
#include "lower/armnn/window.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pooling.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Outputs pooling_2d(const Call& in) {
  enum PoolType : std::uint8_t { max, average, l2 };  // Numbered as layer::Pooling2d::Type is.
  const auto image = [&](const Value& x) { return move_axis(channels_last(in, x), -1, 1); };
  const auto finished = [&](const Value& volume) {
    return in_own_layout(in, activated(in, squeeze(volume, {1})));
  };
  const Value x = image(in[0]);
  const Geometry geometry(layer_window(in), x.shape());
  const Value inside = window_sizes(in.builder(), geometry, false);
  const Value counted = at_least(window_sizes(in.builder(), geometry, in.flag("count_padding")), 1);

  const Index type = in.integer("pool_type", max);
  if (type == max) {
    const Value maxima = pool(Fn::max, x, geometry);
    const bool has_empty = std::ranges::count(in.builder().elements<float>(inside), 0) > 0;
    return finished(requantized(in, has_empty ? where(inside > 0, maxima, zero_of(in, 0)) : maxima));
  }
  if (type == l2) {
    const Value real = image(real_input(in, 0));
    return finished(
        from_real(sqrt(pool(Fn::add, real * real, geometry) / cast(counted, real.type)), in.result()));
  }
  if (type != average) fail<ModelError>("'pool_type' is invalid: it must be max, average or l2");
  if (is_float(x.type)) return finished(pool(Fn::add, x, geometry) / cast(counted, x.type));

  const DataType sum_type = size_of(x.type) > 1 && geometry.window.taps() > 1 << 15 ? int64 : int32;
  const Value count = cast(counted, sum_type);
  const Value sums = pool(Fn::add, cast(x, sum_type), geometry) +
                     (count - cast(inside, sum_type)) * cast(zero_of(in, 0), sum_type);
  return finished(requantized(in, cast((sums + where(sums > 0, count / 2, -(count / 2))) / count, x.type)));
}

/// One axis of a resize. Positions are found in float32 or in 10 fraction bits, as TFLite finds them.
class Axis {
 public:
  Axis(const Call& in, const Value& image, Index axis, Index output)
      : builder_(in.builder()),
        axis_(axis),
        input_(image.size(axis)),
        output_(output),
        corners_(in.flag("align_corners")),
        centers_(in.flag("half_pixel_centers")),
        input_span_(input_ - (corners_ && output > 1 ? 1 : 0)),
        output_span_(output - (corners_ && output > 1 ? 1 : 0)) {}

  Value nearest(const Value& x) const {
    return pick(x, [&](Index at) {
      const float position = (static_cast<float>(at) + (centers_ ? 0.5F : 0)) * ratio();
      return corners_ ? std::round(position) : std::floor(position);
    });
  }

  Value before(const Value& x, bool fixed) const {
    return pick(x, [&](Index at) { return std::floor(position(at, fixed)); });
  }
  Value after(const Value& x, bool fixed) const {
    return pick(x, [&](Index at) { return std::ceil(position(at, fixed)); });
  }

  /// The weight of `after`: float32, or int32 in 1024ths.
  Value fraction(bool fixed) const {
    const Value line = table(float32, [&](Index at) {
      return position(at, fixed) - std::max(std::floor(position(at, fixed)), 0.0);
    });
    return reshape(fixed ? cast(line * 1024, int32) : line, joined({output_}, Shape(3 - axis_, 1)));
  }

 private:
  float ratio() const { return static_cast<float>(input_span_) / static_cast<float>(output_span_); }

  double position(Index at, bool fixed) const {
    if (!fixed)
      return centers_ ? (static_cast<float>(at) + 0.5F) * ratio() - 0.5F : static_cast<float>(at) * ratio();
    const Index step = (1024 * input_span_ + output_span_ / 2) / output_span_;
    const Index scaled = at * step + (centers_ ? step / 2 - 512 : 0);
    return static_cast<double>(scaled) / 1024;
  }

  template <class Entry>
  Value table(DataType type, Entry entry) const {
    std::vector<double> entries(output_);
    for (Index at = 0; at < output_; ++at) entries[at] = entry(at);
    return numbers(builder_, entries, type);
  }

  template <class Source>
  Value pick(const Value& x, Source source) const {
    return gather(
        x,
        table(int32,
              [&](Index at) { return std::clamp<double>(source(at), 0, static_cast<double>(input_ - 1)); }),
        axis_);
  }

  Builder& builder_;
  Index axis_;
  Index input_;
  Index output_;
  bool corners_;
  bool centers_;
  Index input_span_;
  Index output_span_;
};

Value bilinear_floats(const Value& x, const Axis& axis) {
  const Value fraction = cast(axis.fraction(false), x.type);
  return axis.before(x, false) * (1 - fraction) + axis.after(x, false) * fraction;
}

Value bilinear_signed(const Value& image, const Axis& down, const Axis& across) {
  const Value x = cast(image, int32);
  const Value lines =
      down.before(x, true) * (1024 - down.fraction(true)) + down.after(x, true) * down.fraction(true);
  // The sum has 20 fraction bits, so it is taken in two parts.
  const Value left = across.before(lines, true);
  const Value right = across.after(lines, true);
  const Value fraction = across.fraction(true);
  const Value high = (left >> 10) * (1024 - fraction) + (right >> 10) * fraction;
  const Value low = (left & 1023) * (1024 - fraction) + (right & 1023) * fraction;
  return cast((high + 512 + ((low - cast(high + (low >> 10) < 0, int32)) >> 10)) >> 10, image.type);
}

/// TFLite defines this in float32, term by term.
Value bilinear_unsigned(const Value& image, const Axis& down, const Axis& across) {
  const Value x = cast(image, float32);
  const auto term = [&](bool lower, bool right) {
    const Value line = lower ? down.after(x, false) : down.before(x, false);
    const Value corner = right ? across.after(line, false) : across.before(line, false);
    const auto weight = [](const Axis& axis, bool far) {
      return far ? axis.fraction(false) : 1 - axis.fraction(false);
    };
    // The bound does nothing but keep a compiler from fusing the multiplication into the sum.
    return at_most(corner * weight(down, lower) * weight(across, right), 0x1p20);
  };
  return cast(term(false, false) + term(true, false) + term(false, true) + term(true, true) + 0.5,
              image.type);
}

Outputs resize(const Call& in) {
  constexpr Input x_input{0, "input"};
  constexpr Input target_input{1, "size"};
  const Value x = channels_last(in, in[x_input]);
  const Shape target = in.list(target_input, "target").value_or(Shape{});
  if (target.size() != 2 || std::ranges::min(target) < 1 || std::ranges::max(target) > 1 << 24 ||
      x.size(1) * x.size(2) == 0) {
    fail<ModelError>(
        "cannot resize {} to {}: the image must have pixels, and the target must be a height and a width "
        "from 1 to 2^24",
        describe(in[x_input].shape()), describe(target));
  }
  if (in.flag("align_corners") && in.flag("half_pixel_centers") && !in.has(target_input)) {
    fail<ModelError>("'align_corners' and 'half_pixel_centers' are both set; choose one");
  }
  const Axis down(in, x, 1, target[0]);
  const Axis across(in, x, 2, target[1]);
  if (!in.flag("nearest") && !is_float(x.type) && size_of(x.type) > 2) require_float(x);
  const Value y = in.flag("nearest") ? across.nearest(down.nearest(x))
                  : is_float(x.type) ? bilinear_floats(bilinear_floats(x, down), across)
                  : x.type == uint8  ? bilinear_unsigned(x, down, across)
                                     : bilinear_signed(x, down, across);
  return in_own_layout(in, requantized(in, y));
}

constexpr OpRow image_rows[] = {
    {"armnn.Pooling2d", 1, 1,
     "activation ceiling channels_first count_padding padding pads pool_type size_x size_y stride_x stride_y",
     pooling_2d},
    {"armnn.Resize", 1, 2, "align_corners channels_first half_pixel_centers nearest target", resize},
};

}  // namespace

std::span<const OpRow> image_layers() { return image_rows; }

}  // namespace anygpu::detail

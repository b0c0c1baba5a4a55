#include "lower/geometry.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/movement.hpp"

namespace anygpu::detail {
namespace {

/// Keeps every coordinate that a kernel computes within 32 bits.
constexpr Index largest_extent = Index{1} << 28;

Shape checked_list(std::string_view name, Shape values, std::size_t count, Index least) {
  if (values.size() != count || std::ranges::min(values) < least ||
      std::ranges::max(values) > largest_extent) {
    fail<ModelError>("expected {} {} from {} to {}, found {}", count, name, least, largest_extent,
                     describe(values));
  }
  return values;
}

}  // namespace

Shape list_attribute(const Call& in, std::string_view name, std::size_t count, Index least) {
  return checked_list(name, in.node().get(name, Shape(count, least)), count, least);
}

std::string_view auto_pad_of(const Call& in) {
  return in.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Geometry::Geometry(const Call& in, const Value& image, const Shape& size) {
  require_rank(image, 3, 5);
  const std::size_t axes = image.rank() - 2;
  checked_list("window sizes", size, axes, 1);
  const Shape strides = list_attribute(in, "strides", axes, 1);
  const Shape dilations = list_attribute(in, "dilations", axes, 1);
  const Shape pads = list_attribute(in, "pads", 2 * axes, 0);
  const std::string_view padding = auto_pad_of(in);

  for (std::size_t i = 0; i < axes; ++i) {
    const Index length = image.shape()[2 + i];
    const Index reach = (size[i] - 1) * dilations[i] + 1;
    Index before = padding == "NOTSET" ? pads[i] : 0;
    Index after = padding == "NOTSET" ? pads[axes + i] : 0;
    if (padding.starts_with("SAME")) {
      const Index total =
          std::max<Index>((ceil_div(length, strides[i]) - 1) * strides[i] + reach - length, 0);
      before = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
      after = total - before;
    }
    const Index room = before + length + after - reach + (in.flag("ceil_mode") ? strides[i] - 1 : 0);
    if (room < 0 || reach > largest_extent) {
      fail<ModelError>("expected a window within the padded size {}, found one that spans {}",
                       before + length + after, reach);
    }
    Index count = room / strides[i] + 1;
    // Rounding up must not add a window that starts in the trailing padding.
    if (in.flag("ceil_mode") && (count - 1) * strides[i] >= before + length) --count;

    const std::size_t axis = 3 - axes + i;
    window.size[axis] = size[i];
    window.stride[axis] = strides[i];
    window.dilation[axis] = dilations[i];
    window.pad[axis] = before;
    pad_after[axis] = after;
    input[axis] = length;
    output[axis] = count;
  }
}

Value to_volume(const Value& image) {
  Shape shape = image.shape();
  shape.insert(shape.begin() + 2, 5 - image.rank(), 1);
  return move_axis(reshape(image, shape), 1, -1);
}

Value from_volume(const Value& volume, Index rank) {
  const Value image = move_axis(volume, -1, 1);
  return reshape(image, joined(slice_of(image.shape(), 0, 2), slice_of(image.shape(), 7 - rank, 5)));
}

}  // namespace anygpu::detail

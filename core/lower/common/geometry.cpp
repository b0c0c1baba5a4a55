#include "lower/common/geometry.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

/// Keeps every coordinate that a kernel computes within 32 bits.
constexpr Index largest_extent = Index{1} << 28;

}  // namespace

Shape checked_list(std::string_view name, Shape values, std::size_t count, Index least) {
  if (values.empty()) values.assign(count, least);
  if (values.size() != count || std::ranges::min(values) < least ||
      std::ranges::max(values) > largest_extent) {
    fail<ModelError>("expected {} {} from {} to {}, found {}", count, name, least, largest_extent,
                     describe(values));
  }
  return values;
}

Geometry::Geometry(const WindowRule& rule, const Shape& image) {
  if (image.size() < 3 || image.size() > 5)
    fail<ModelError>(
        "expected an image of 3 to 5 axes (batch, channels and 1 to 3 spatial axes), found the shape {}",
        describe(image));
  if (rule.size.empty()) fail<ModelError>("the required attribute 'kernel_shape' is missing");
  const std::size_t axes = image.size() - 2;
  const Shape size = checked_list("window sizes", rule.size, axes, 1);
  const Shape strides = checked_list("strides", rule.strides, axes, 1);
  const Shape dilations = checked_list("dilations", rule.dilations, axes, 1);
  Shape pads = rule.pads;
  for (std::size_t i = axes; rule.may_crop_end && i < pads.size(); ++i) pads[i] = std::abs(pads[i]);
  pads = checked_list("pads", pads, 2 * axes, 0);
  if (!rule.pads.empty()) pads = rule.pads;
  const std::string_view padding = rule.padding;
  for (std::size_t i = 0; i < axes; ++i) {
    const Index length = image[2 + i];
    const Index reach = (size[i] - 1) * dilations[i] + 1;
    Index before = padding == "NOTSET" ? pads[i] : 0;
    Index after = padding == "NOTSET" ? pads[axes + i] : 0;
    if (padding.starts_with("SAME")) {
      const Index total =
          std::max<Index>((ceil_div(length, strides[i]) - 1) * strides[i] + reach - length, 0);
      before = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
      after = total - before;
    }
    const Index room =
        before + length + after - reach + (rule.rounding == WindowRule::down ? 0 : strides[i] - 1);
    if (reach > largest_extent)
      fail<ModelError>("the window spans {} elements, which is more than the limit of {}", reach,
                       largest_extent);
    if (room < 0) {
      fail<ModelError>(
          "the window spans {} elements, but the image has only {} along that axis, padding included", reach,
          before + length + after);
    }
    Index count = room / strides[i] + 1;
    if (rule.rounding == WindowRule::up_unless_in_padding && (count - 1) * strides[i] >= before + length)
      --count;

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

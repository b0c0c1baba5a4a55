#include "image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "api/tensors.hpp"
#include "base/data_type.hpp"
#include "picture.hpp"

namespace anygpu::cli {
namespace {

constexpr std::int64_t largest_side = 16384;

struct ImageAxes {
  std::size_t channel;
  std::size_t height;
  std::size_t width;
};

ImageAxes image_axes(const std::vector<Dimension>& shape) {
  const std::size_t rank = shape.size();
  const auto could_be_channels = [&](std::size_t axis) {
    return shape[axis].size == 1 || shape[axis].size == 3;
  };
  if (rank == 3 || (rank == 4 && shape[0].size.value_or(1) == 1)) {
    if (shape[rank - 3].size == 3 ||
        (!could_be_channels(rank - 1) && shape[rank - 3].size.value_or(1) == 1)) {
      return {rank - 3, rank - 2, rank - 1};
    }
    if (could_be_channels(rank - 1)) return {rank - 1, rank - 3, rank - 2};
  }
  throw InputError(
      fmt::format("an image needs an input of shape [1, C, H, W] or [1, H, W, C] with 1 or 3 channels, but "
                  "this one is {}",
                  to_string(shape)));
}

double for_channel(const std::vector<double>& values, int channel, int channels, std::string_view flag) {
  if (values.size() == 1) return values[0];
  if (std::ssize(values) == channels) return values[channel];
  throw UsageError(fmt::format("{}: expected one value or one for each of {} channels, found {}", flag,
                               channels, values.size()));
}

}  // namespace

bool is_image(const std::filesystem::path& path) {
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.starts_with("\x89PNG") || start.starts_with("\xff\xd8\xff") || start.starts_with("BM");
}

Tensor load_image(const std::filesystem::path& path, DataType type, const std::vector<Dimension>& shape,
                  const ImageScaling& scaling) {
  const bool scaled = detail::is_float(type);
  if (!scaled && type != DataType::uint8) {
    throw InputError(fmt::format("an image needs a float or uint8 input, but this one is {}", name_of(type)));
  }
  const ImageAxes axes = image_axes(shape);
  const int channels = static_cast<int>(shape[axes.channel].size.value_or(3));
  const Picture file = read_picture(path, channels);
  const std::int64_t width = shape[axes.width].size.value_or(file.width);
  const std::int64_t height = shape[axes.height].size.value_or(file.height);
  if (std::min(width, height) < 1 || std::max(width, height) > largest_side) {
    throw InputError(fmt::format("an image of {} x {} is unsupported: each side must be from 1 to {}", width,
                                 height, largest_side));
  }
  const Picture picture = resized(file, static_cast<int>(width), static_cast<int>(height));
  const bool keeps_fractions = scaled && file.is_16_bit;

  std::vector<double> numbers(picture.samples.size());
  const bool planar = axes.channel < axes.height;
  for (int channel = 0; channel < channels; ++channel) {
    const double mean = for_channel(scaling.mean, channel, channels, "--mean");
    const double deviation = for_channel(scaling.deviation, channel, channels, "--std");
    if (deviation == 0) throw UsageError("--std must not be 0, since pixels are divided by it");
    for (std::int64_t i = 0; i < height * width; ++i) {
      const double level = picture.samples[i * channels + channel] * 255.0 / 65535;
      const double pixel = keeps_fractions ? level : std::round(level);
      numbers[planar ? channel * height * width + i : i * channels + channel] =
          scaled ? (pixel * scaling.scale - mean) / deviation : pixel;
    }
  }
  Shape sizes(shape.size(), 1);
  sizes[axes.channel] = channels;
  sizes[axes.height] = height;
  sizes[axes.width] = width;
  return detail::tensor_from_numbers(numbers, type, sizes);
}

}  // namespace anygpu::cli

#include "base/constant.hpp"

#include <algorithm>
#include <atomic>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

std::string key_of(const std::optional<Blocks::Parameter>& parameter) {
  if (!parameter) return "none";
  return fmt::format("{} {} {} {}", parameter->values->key.hex(), fmt::join(parameter->strides, " "),
                     parameter->offset, parameter->factors ? parameter->factors->key.hex() : "");
}

double value_or_zero(const Blocks& blocks, const std::optional<Blocks::Parameter>& parameter, Index element) {
  return parameter ? blocks.value_of(*parameter, element) : 0;
}

/// How many elements from this one on surely share its parameters.
Index run_from(const Blocks& blocks, Index element) {
  const auto varies = [&](std::size_t axis) {
    return blocks.scales.strides[axis] != 0 || (blocks.zero_points && blocks.zero_points->strides[axis] != 0);
  };
  if (blocks.inner > 1) return varies(2) ? 1 : blocks.inner - element % blocks.inner;
  const Index position = element % blocks.length;
  return std::min(blocks.size - position % blocks.size, blocks.length - position);
}

void decode_all(const Blocks& blocks, Index count, const Elements<std::byte>& to) {
  std::array<float, 1024> values;
  auto* const scratch = reinterpret_cast<std::byte*>(values.data());
  const Constant& codes = *blocks.codes;
  for (Index first = 0, run = 0; first < count; first += run) {
    run = std::min(run_from(blocks, first), std::ssize(values));
    const double scale = blocks.value_of(blocks.scales, first);
    const double zero_point = value_or_zero(blocks, blocks.zero_points, first);
    // Adding this zero keeps the sign of any other.
    const double offset = blocks.offsets ? blocks.value_of(*blocks.offsets, first) : -0.0;
    convert({codes.form, codes.bytes().data(), first}, {DataType::float32, scratch}, run);
    for (float& value : std::span(values).first(run))
      value = static_cast<float>((value - zero_point) * scale + offset);
    convert({DataType::float32, scratch}, {to.form, to.array, first}, run);
  }
}

}  // namespace

int Blocks::code_bits() const { return used_bits > 0 ? used_bits : bits_of(codes->form); }

Index Blocks::position_in(const Parameter& parameter, Index element) const {
  const Index line = element / inner;
  return parameter.offset + line / length * parameter.strides[0] +
         line % length / size * parameter.strides[1] + element % inner * parameter.strides[2];
}

double Blocks::value_of(const Parameter& parameter, Index element) const {
  const auto value = parameter.values->at<double>(position_in(parameter, element));
  return parameter.factors ? value * parameter.factors->at<double>(element / factor_span) : value;
}

float Blocks::decode(Index element) const {
  const double scaled =
      (codes->at<double>(element) - value_or_zero(*this, zero_points, element)) * value_of(scales, element);
  return static_cast<float>(offsets ? scaled + value_of(*offsets, element) : scaled);
}

bool Blocks::has_small_codes() const { return !is_float(codes->form) && bits_of(codes->form) <= 8; }

std::span<const std::byte> Constant::bytes() const {
  if (recipe && data.span().empty()) data = recipe->compute();
  return data.span();
}

void Constant::release() const {
  if (recipe) data = {};
  data.release_pages();
  if (!blocks) return;
  blocks->codes->release();
  for (const auto& parameter : {std::optional(blocks->scales), blocks->zero_points, blocks->offsets}) {
    if (parameter) parameter->values->release();
    if (parameter && parameter->factors) parameter->factors->release();
  }
}

void Constant::read(DataType to, std::byte* destination) const {
  if (blocks) return decode_all(*blocks, element_count(shape), {to, destination});
  convert({form, bytes().data()}, {to, destination}, element_count(shape));
}

ConstantPtr make_weight(DataType type, DataType form, Shape shape, const SharedBytes& data) {
  if (std::ssize(shape) > max_rank)
    fail<UnsupportedError>("a weight has {} axes, but tensors of more than {} axes are not supported",
                           shape.size(), max_rank);
  if (const std::size_t expected = bytes_for(form, element_count(shape)); data.span().size() != expected) {
    fail<ModelError>("expected {} bytes for {} {}, found {}", expected, name_of(type), describe(shape),
                     data.span().size());
  }
  static std::atomic<std::uint64_t> serial = 0;
  return std::make_shared<const Constant>(Constant{type, std::move(shape), form, {0, ++serial}, data});
}

ConstantPtr make_blocked(DataType type, Blocks blocks) {
  const std::string description =
      fmt::format("{} {} {} {} {} {} {}", blocks.codes->key.hex(), blocks.length, blocks.inner, blocks.size,
                  key_of(blocks.scales), key_of(blocks.zero_points), key_of(blocks.offsets));
  return std::make_shared<const Constant>(Constant{type,
                                                   blocks.codes->shape,
                                                   DataType::float32,
                                                   digest_of(std::as_bytes(std::span(description))),
                                                   {},
                                                   std::move(blocks)});
}

ConstantPtr make_deferred(DataType type, DataType form, Shape shape, std::string_view description,
                          std::shared_ptr<const Recipe> recipe) {
  return std::make_shared<const Constant>(Constant{.type = type,
                                                   .shape = std::move(shape),
                                                   .form = form,
                                                   .key = digest_of(std::as_bytes(std::span(description))),
                                                   .recipe = std::move(recipe)});
}

ConstantPtr make_constant(DataType type, DataType form, Shape shape, std::vector<std::byte> data) {
  Digest key = digest_of(data);
  key.high += static_cast<std::uint64_t>(form);  // The same bytes are other elements in another form.
  return std::make_shared<const Constant>(
      Constant{type, std::move(shape), form, key, SharedBytes(std::move(data))});
}

}  // namespace anygpu::detail

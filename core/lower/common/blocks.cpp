#include "lower/common/blocks.hpp"

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/quantization.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

const ConstantPtr& constant_of(const Value& value) {
  return value.builder->function().storages[value.storage].constant;
}

Blocks::Parameter as_parameter(const Value& value) {
  const Shape& strides = value.layout.strides;
  return {constant_of(value), {strides[0], strides[1], strides[2]}, value.layout.offset};
}

Value as_value(const Blocks::Parameter& parameter, const Shape& shape, Builder& builder) {
  return builder.constant(parameter.values)
      .with({shape, {parameter.strides.begin(), parameter.strides.end()}, parameter.offset});
}

/// All are [outer, length or blocks, inner].
Value dequantize_now(const Value& codes, const Value& scales, const std::optional<Value>& zero_points,
                     Index block_size) {
  const bool splits = block_size > 1 && codes.size(1) % block_size == 0;
  const auto spread = [&](const Value& parameter) {
    if (splits) return unsqueeze(without_repeats(parameter), 2);
    if (block_size == 1 || without_repeats(parameter).size(1) == 1) return without_repeats(parameter);
    return gather(without_repeats(parameter),
                  iota(*codes.builder, codes.size(1)) / static_cast<double>(block_size), 1);
  };
  const bool in_floats = is_float(codes.type) || (zero_points && is_float(zero_points->type));
  return dequantize(
      splits ? codes.with(codes.layout.split(1, block_size)) : codes, spread(scales),
      zero_points ? std::optional(spread(cast(*zero_points, in_floats ? float32 : int32))) : std::nullopt);
}

}  // namespace

BlockParameters parameters_along(const Value& codes, Index axis, const Value& scales,
                                 const std::optional<Value>& zero_points, Index block_size) {
  const auto shaped = [&](const Value& parameter) {
    if (parameter.count() == 1) return reshape(parameter, {1, 1, 1});
    Shape expected = block_size > 0 ? codes.shape() : Shape{codes.size(axis)};
    if (block_size > 0) expected[axis] = ceil_div(codes.size(axis), block_size);
    if (parameter.shape() != expected) {
      fail<ModelError>("expected scales and zero points of the shape {} for the tensor {}, found {}",
                       describe(expected), describe(codes.shape()), describe(parameter.shape()));
    }
    return around_axis(parameter, block_size > 0 ? axis : 0);
  };
  return {shaped(scales), zero_points ? std::optional(shaped(*zero_points)) : std::nullopt,
          std::max<Index>(block_size, 1)};
}

Value dequantize_blocks(const Value& codes, Index axis, const BlockParameters& parameters) {
  Builder& builder = *codes.builder;
  const Shape shape{codes.layout.axes(0, axis).count(), codes.size(axis),
                    codes.layout.axes(axis + 1, codes.rank()).count()};
  const Shape grid{shape[0], ceil_div(shape[1], parameters.block_size), shape[2]};
  const Value scales = broadcast_to(parameters.scales, grid);
  const auto zero_points =
      parameters.zero_points ? std::optional(broadcast_to(*parameters.zero_points, grid)) : std::nullopt;

  const bool are_constant = builder.is_constant(codes) && builder.is_constant(scales) &&
                            (!zero_points || builder.is_constant(*zero_points));
  if (are_constant && codes.rank() >= 2 && codes.count() > 0 && size_of(codes.type) == 1) {
    // A broadcast constant may be too large to fold.
    if (const Value whole = row_major(codes); builder.is_constant(whole)) {
      const Blocks blocks{constant_of(whole),
                          shape[1],
                          shape[2],
                          parameters.block_size,
                          as_parameter(scales),
                          zero_points ? std::optional(as_parameter(*zero_points)) : std::nullopt};
      return builder.constant(make_blocked(float32, blocks)).with(Layout::row_major(codes.shape()));
    }
  }
  return reshape(dequantize_now(reshape(codes, shape), scales, zero_points, parameters.block_size),
                 codes.shape());
}

Value as_weights_of(DataType type, const Value& dequantized) {
  return type == float16 && dequantized.builder->function().blocks_of(dequantized)
             ? retyped(dequantized, type)
             : cast(dequantized, type);
}

std::optional<Value> gather_blocked(const Value& data, const Value& indices) {
  Builder& builder = *data.builder;
  const Blocks* const found = builder.function().blocks_of(data);
  if (!found || data.layout.offset != 0 || !data.layout.is_row_major() ||
      data.count() != element_count(found->codes->shape))
    return std::nullopt;
  const Blocks blocks = *found;
  const Index rows = data.size(0);
  const Index row_size = data.count() / rows;
  const Index picks = indices.count();
  const bool has_blocks_in_rows = row_size % (blocks.length * blocks.inner) == 0;
  if (picks == 0 || (!has_blocks_in_rows && (rows != blocks.length || row_size != blocks.inner)))
    return std::nullopt;

  const Value flat = reshape(indices, {picks});
  const Value codes =
      gather(builder.constant(blocks.codes).with(Layout::row_major({rows, row_size})), flat, 0);
  const Shape grid{data.count() / (blocks.length * blocks.inner), ceil_div(blocks.length, blocks.size),
                   blocks.inner};
  const Index lines = has_blocks_in_rows ? grid[0] / rows : 1;
  const auto picked = [&](const Blocks::Parameter& parameter) {
    const Value all = as_value(parameter, grid, builder);
    if (without_repeats(all).size(has_blocks_in_rows ? 0 : 1) == 1) return without_repeats(all);
    if (has_blocks_in_rows) {
      const Value chosen = gather(without_repeats(all.with(all.layout.split(0, lines))), flat, 0);
      return reshape(chosen, {picks * lines, chosen.size(2), chosen.size(3)});
    }
    const Value row = cast(flat, int32);
    const Value block =
        where(row < 0, row + static_cast<double>(rows), row) / static_cast<double>(blocks.size);
    // Only the gather of the codes should report a bad index.
    return gather(without_repeats(all), clamp(block, 0, static_cast<double>(grid[1] - 1)), 1);
  };
  const Shape shape =
      has_blocks_in_rows ? Shape{picks * lines, blocks.length, blocks.inner} : Shape{1, picks, blocks.inner};
  const Value values =
      dequantize_now(reshape(codes, shape), picked(blocks.scales),
                     blocks.zero_points ? std::optional(picked(*blocks.zero_points)) : std::nullopt,
                     has_blocks_in_rows ? blocks.size : 1);
  return cast(reshape(values, joined(indices.shape(), slice_of(data.shape(), 1, data.rank()))), data.type);
}

Value unpack_codes(const Value& bytes, Index bits) {
  if (bits != 2 && bits != 4 && bits != 8)
    fail<UnsupportedError>("codes of {} bits are not supported; quantise the model to 2, 4 or 8 bits", bits);
  if (bytes.type != uint8)
    fail<ModelError>("packed codes must be uint8, but they are {}", name_of(bytes.type));
  require_rank(bytes, 1, max_rank - 1);
  if (bits == 8) return bytes;
  const DataType type = bits == 4 ? uint4 : uint2;
  Shape shape = bytes.shape();
  shape.back() *= 8 / bits;
  const Value whole = row_major(bytes);
  if (const ConstantPtr packed = constant_of(whole); packed && packed->form == uint8 && !packed->recipe) {
    Digest key = packed->key;
    key.high += static_cast<std::uint64_t>(type);
    return bytes.builder->constant(
        std::make_shared<const Constant>(Constant{type, shape, type, key, packed->data}));
  }
  const Value shifts = iota(*bytes.builder, 8 / bits) * static_cast<double>(bits);
  return reshape(retyped((unsqueeze(cast(whole, int32), -1) >> shifts) & range_of(type).second, type), shape);
}

}  // namespace anygpu::detail

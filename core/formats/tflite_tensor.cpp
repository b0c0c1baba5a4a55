#include "formats/tflite_tensor.hpp"

#include <algorithm>

#include "formats/reading.hpp"
#include "formats/tflite_schema.hpp"
#include "ir/layout.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

struct TensorType {
  std::string_view name;
  std::optional<DataType> type;  ///< Absent if unsupported.
};

/// The schema's TensorType, in the order of its codes.
constexpr TensorType tensor_types[] = {
    {"float32", float32}, {"float16", float16}, {"int32", int32},   {"uint8", uint8},       {"int64", int64},
    {"string"},           {"bool", boolean},    {"int16", int16},   {"complex64"},          {"int8", int8},
    {"float64", float64}, {"complex128"},       {"uint64", uint64}, {"resource"},           {"variant"},
    {"uint32", uint32},   {"uint16", uint16},   {"int4", int4},     {"bfloat16", bfloat16}, {"int2", int2},
    {"uint4", uint4},     {"float8_e4m3fn"},    {"float8_e5m2"}};

std::optional<DataType> from_tflite_type(std::size_t code) {
  return code < std::size(tensor_types) ? tensor_types[code].type : std::nullopt;
}

std::string refusal_of_type(std::size_t code) {
  return fmt::format(
      "{}; the supported types are bool, integers of 2 to 64 bits, float16, bfloat16, float32 and float64",
      code < std::size(tensor_types)
          ? fmt::format("the element type {} is unsupported", tensor_types[code].name)
          : fmt::format("element type {} is newer than the TFLite schema that anygpu knows", code));
}

void check_affine(tflite::QuantizationDetails details) {
  using enum tflite::QuantizationDetails;
  if (details == NONE || details == BlockwiseQuantization) return;
  fail<UnsupportedError>(
      "{} quantisation is unsupported; quantise the model with one scale for each tensor, channel or block",
      details == CustomQuantization      ? "custom"
      : details == MultiAxisQuantization ? "multi-axis"
                                         : "this newer kind of");
}

Quantization quantization_of(const FlatTable& table, DataType type, const Shape& shape) {
  using Field = tflite::QuantizationParameters;
  check_affine(table.get<tflite::QuantizationDetails>(Field::details_type));
  Quantization found{table.vector<float>(Field::scale).value_or(std::vector<float>()),
                     {},
                     table.get<std::int32_t>(Field::quantized_dimension)};
  // Converters leave scales on floats, and scales of 0 on indices.
  const bool is_unset = size_of(type) >= 4 && std::ranges::count(found.scales, 0) > 0;
  if (found.scales.empty() || is_float(type) || type == boolean || is_unset) return {};
  for (const Index point : table.integers<Index>(Field::zero_point)) {
    if (!std::in_range<std::int32_t>(point))
      fail<ModelError>("expected a zero point that {} can hold, found {}", name_of(type), point);
    found.zero_points.push_back(static_cast<std::int32_t>(point));
  }
  if (found.zero_points.size() == 1) found.zero_points.resize(found.scales.size(), found.zero_points[0]);
  if (shape.size() == 1) found.axis = 0;  // A bias may repeat its weights' axis.
  return found;
}

std::string_view data_of(const FlatTable& buffer, std::string_view file) {
  // Files above 2 GiB keep their data after the FlatBuffer. An offset of 0 or 1 means that this one does not.
  const auto offset = buffer.get<std::uint64_t>(tflite::Buffer::offset);
  const auto size = buffer.get<std::uint64_t>(tflite::Buffer::size);
  if (offset <= 1) return buffer.text(tflite::Buffer::data);
  if (offset > file.size() || size > file.size() - offset) {
    fail<ModelError>(
        "the file is truncated or damaged: a buffer of {} bytes at offset {} does not lie within its {} "
        "bytes",
        size, offset, file.size());
  }
  return file.substr(offset, size);
}

Shape index_vector(const FlatTable& level, Slot tag_slot, Slot slot) {
  const FlatTable list = level.table(slot);
  switch (level.get<tflite::SparseIndexVector>(tag_slot)) {
    case tflite::SparseIndexVector::Int32Vector:
      return list.integers<std::int32_t>(tflite::IndexVector::values);
    case tflite::SparseIndexVector::Uint16Vector:
      return list.integers<std::uint16_t>(tflite::IndexVector::values);
    default: return list.integers<std::uint8_t>(tflite::IndexVector::values);
  }
}

/// Where each stored element of a sparse tensor lies. Its levels are the axes and then those of its blocks,
/// each dense or compressed.
Shape sparse_positions(const FlatTable& sparsity, const Shape& shape) {
  using Level = tflite::DimensionMetadata;
  const Shape order = sparsity.integers(tflite::SparsityParameters::traversal_order);
  const std::vector<FlatTable> levels = sparsity.tables(tflite::SparsityParameters::dim_metadata);
  const auto size_at = [&](Index level) {
    return Index{listed(levels, level, "sparse level").get<std::int32_t>(Level::dense_size)};
  };
  Layout layout = Layout::row_major(shape);
  for (const Index axis : sparsity.integers(tflite::SparsityParameters::block_map)) {
    const Index block = size_at(std::ranges::find(order, layout.rank()) - order.begin());
    if (block < 1 || listed(shape, axis, "block axis") % block != 0)
      fail_damaged("sparse blocks of {} do not divide axis {} of the shape {}", block, axis, describe(shape));
    layout.shape.push_back(block);
    layout.strides.push_back(layout.strides[axis]);
    layout.shape[axis] /= block;
    layout.strides[axis] *= block;
  }
  if (!std::ranges::is_permutation(order, all_axes(layout.rank())))
    fail_damaged("the traversal order {} is no permutation of the {} sparse levels", describe(order),
                 layout.rank());

  Shape positions{0};
  for (Index level = 0; level < layout.rank(); ++level) {
    const Shape offsets = [&] {
      Shape all = all_axes(layout.size(order[level]));
      for (Index& offset : all) offset *= layout.stride(order[level]);
      return all;
    }();
    const bool is_dense = listed(levels, level, "sparse level").get<tflite::DimensionType>(Level::format) ==
                          tflite::DimensionType::DENSE;
    const Shape segments = index_vector(levels[level], Level::array_segments_type, Level::array_segments);
    const Shape indices = index_vector(levels[level], Level::array_indices_type, Level::array_indices);
    Shape next;
    for (Index parent = 0; parent < std::ssize(positions); ++parent) {
      const Index first = is_dense ? 0 : listed(segments, parent, "sparse segment");
      const Index count =
          is_dense ? std::ssize(offsets)
                   : std::min(listed(segments, parent + 1, "sparse segment") - first, std::ssize(offsets));
      for (Index i = 0; i < count; ++i)
        next.push_back(positions[parent] + listed(offsets,
                                                  is_dense ? i : listed(indices, first + i, "sparse index"),
                                                  "sparse position"));
    }
    positions = std::move(next);
  }
  return positions;
}

SharedBytes densified(const FlatTable& sparsity, std::string_view values, DataType type, const Shape& shape) {
  const std::size_t size = size_of(type);
  if (bits_of(type) < 8)
    fail<UnsupportedError>("sparse tensors of {} are unsupported; store them dense", name_of(type));
  if (element_count(shape) > 1 << 28)
    fail<UnsupportedError>(
        "sparse tensors of more than 2^28 elements are unsupported, and this one has the shape {}; store it "
        "dense",
        describe(shape));
  const Shape positions = sparse_positions(sparsity, shape);
  if (values.size() != positions.size() * size)
    fail_damaged("the sparse indices call for {} bytes of values, but there are {}", positions.size() * size,
                 values.size());
  std::vector<std::byte> dense(element_count(shape) * size);
  for (std::size_t i = 0; i < positions.size(); ++i)
    std::memcpy(&dense[positions[i] * size], &values[i * size], size);
  return SharedBytes(std::move(dense));
}

}  // namespace

SharedBytes TfliteBuffers::at(Index buffer) const {
  if (buffer < std::ssize(lent)) return lent[buffer];
  return buffer == 0 && tables.empty() ? SharedBytes()
                                       : file.part(data_of(listed(tables, buffer, "buffer"), file.text()));
}

TfliteTensor::TfliteTensor(const FlatTable& table, const TfliteBuffers& buffers)
    : name(table.text(tflite::Tensor::name)),
      shape(table.integers(tflite::Tensor::shape)),
      is_variable(table.get<std::uint8_t>(tflite::Tensor::is_variable) != 0) {
  try {
    const Shape signature = table.integers(tflite::Tensor::shape_signature);
    for (const Index size : signature.empty() ? shape : signature)
      dimensions.push_back(size < 0 ? Dimension() : Dimension(size));

    const auto type_code = table.get<std::uint8_t>(tflite::Tensor::type);
    const std::optional<DataType> type = from_tflite_type(type_code);
    if (!type) {
      refusal = refusal_of_type(type_code);
      is_complex = type_code < std::size(tensor_types) && tensor_types[type_code].name == "complex64";
      return;
    }
    encoding = {*type, quantization_of(table.table(tflite::Tensor::quantization), *type, shape)};
    check_quantization(encoding, shape);

    const SharedBytes data = buffers.at(table.get<std::uint32_t>(tflite::Tensor::buffer));
    if (const FlatTable sparsity = table.table(tflite::Tensor::sparsity); sparsity.exists()) {
      constant = make_weight(*type, shape, densified(sparsity, data.text(), *type, shape));
    } else if (!data.span().empty()) {
      constant = make_weight(*type, shape, data);
    }
    if (bits_of(*type) < 8 && !constant)
      fail<UnsupportedError>("{} is supported only for weights, but this tensor is computed", name_of(*type));
  } catch (const Error&) {
    rethrow_within(fmt::format("tensor '{}'", name));
  }
}

void TfliteTensor::apply_blocks(const FlatTable& table, const std::vector<TfliteTensor>& tensors) {
  using Field = tflite::BlockwiseQuantization;
  const FlatTable quantization = table.table(tflite::Tensor::quantization);
  const auto details =
      quantization.get<tflite::QuantizationDetails>(tflite::QuantizationParameters::details_type);
  if (refusal || details != tflite::QuantizationDetails::BlockwiseQuantization) return;
  try {
    if (!constant || shape.empty()) fail<UnsupportedError>("only weights may be quantised in blocks");
    const FlatTable blockwise = quantization.table(tflite::QuantizationParameters::details);
    const Shape block_shape = blockwise.integers(Field::block_shape);
    const Index size =
        block_shape.empty() ? blockwise.get<std::int32_t>(Field::block_size) : block_shape.back();
    if (size < 1) fail_damaged("its blocks have the size {}", size);
    if (!block_shape.empty() && element_count(block_shape) != size)
      fail<UnsupportedError>("blocks of the shape {} are unsupported; they must lie along the last axis",
                             describe(block_shape));

    const Index blocks = ceil_div(shape.back(), size);
    const Index count = element_count(slice_of(shape, 0, std::ssize(shape) - 1)) * blocks;
    const auto parameter = [&](Index position) {
      const ConstantPtr& values = listed(tensors, position, "tensor").constant;
      if (!values || values->blocks || element_count(values->shape) != count)
        fail_damaged("tensor {} does not hold a value for each of its {} blocks", position, count);
      return Blocks::Parameter{values, {blocks, 1, 0}};
    };
    const Index zero_points = blockwise.get<std::int32_t>(Field::zero_points);
    constant = make_blocked(
        float32, {constant, shape.back(), 1, size, parameter(blockwise.get<std::int32_t>(Field::scales)),
                  zero_points > 0 ? std::optional(parameter(zero_points)) : std::nullopt});
    encoding = {float32};
  } catch (const Error&) {
    rethrow_within(fmt::format("tensor '{}'", name));
  }
}

Port TfliteTensor::port() const {
  return {name, refusal ? std::nullopt : std::optional(encoding.type), dimensions, false,
          encoding.quantization};
}

}  // namespace anygpu::detail

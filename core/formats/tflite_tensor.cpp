#include "formats/tflite_tensor.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "ir/layout.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

DataType from_tflite_type(int code) {
  constexpr std::pair<int, DataType> types[] = {
      {0, float32}, {1, float16},  {2, int32},   {3, uint8},   {4, int64},   {6, boolean},  {7, int16},
      {9, int8},    {10, float64}, {12, uint64}, {15, uint32}, {16, uint16}, {18, bfloat16}};
  const auto* row = std::ranges::find(types, code, &std::pair<int, DataType>::first);
  if (row == std::end(types))
    fail<UnsupportedError>("expected bool or a real number of 8 to 64 bits, found TFLite's type {}", code);
  return row->second;
}

Quantization quantization_of(const FlatTable& table, DataType type, const Shape& shape) {
  if (table.scalar<std::uint8_t>(4).value_or(0) != 0)
    fail<UnsupportedError>("expected affine quantisation, found a custom or blockwise one");
  Quantization found{
      table.vector<float>(2).value_or(std::vector<float>()), {}, table.scalar<std::int32_t>(6).value_or(0)};
  // Converters leave scales on floats, and scales of 0 on indices.
  const bool is_unset = size_of(type) >= 4 && std::ranges::count(found.scales, 0) > 0;
  if (found.scales.empty() || is_float(type) || type == boolean || is_unset) return {};
  for (const Index point : table.vector<Index>(3).value_or(Shape{})) {
    if (!std::in_range<std::int32_t>(point))
      fail<ModelError>("expected a zero point that {} can hold, found {}", name_of(type), point);
    found.zero_points.push_back(static_cast<std::int32_t>(point));
  }
  if (found.zero_points.size() == 1) found.zero_points.resize(found.scales.size(), found.zero_points[0]);
  if (shape.size() == 1) found.axis = 0;  // A bias may repeat its weights' axis.
  return found;
}

std::string_view data_of(const FlatTable& buffer, std::string_view file) {
  // Files above 2 GiB keep their data after the FlatBuffer.
  const std::uint64_t offset = buffer.scalar<std::uint64_t>(1).value_or(0);
  const std::uint64_t size = buffer.scalar<std::uint64_t>(2).value_or(0);
  if (offset <= 1) return buffer.text(0);
  if (offset > file.size() || size > file.size() - offset) {
    fail<ModelError>("expected a buffer within the file's {} bytes, found {} bytes at {}", file.size(), size,
                     offset);
  }
  return file.substr(offset, size);
}

/// A union of int32, uint16 and uint8 vectors.
Shape index_vector(const FlatTable& level, int tag_slot) {
  const FlatTable list = level.table(tag_slot + 1);
  const int tag = level.scalar<std::uint8_t>(tag_slot).value_or(0);
  return (tag == 1   ? list.vector<std::int32_t, Index>(0)
          : tag == 2 ? list.vector<std::uint16_t, Index>(0)
                     : list.vector<std::uint8_t, Index>(0))
      .value_or(Shape{});
}

/// Where each stored element of a sparse tensor lies. Its levels are the axes and then those of its blocks,
/// each dense or compressed.
Shape sparse_positions(const FlatTable& sparsity, const Shape& shape) {
  const Shape order = sparsity.vector<std::int32_t, Index>(0).value_or(Shape{});
  const std::vector<FlatTable> levels = sparsity.tables(2);
  const auto size_at = [&](Index level) {
    return Index{listed(levels, level, "level").scalar<std::int32_t>(1).value_or(0)};
  };
  Layout layout = Layout::row_major(shape);
  for (const Index axis : sparsity.vector<std::int32_t, Index>(1).value_or(Shape{})) {
    const Index block = size_at(std::ranges::find(order, layout.rank()) - order.begin());
    if (block < 1 || listed(shape, axis, "block axis") % block != 0)
      fail<ModelError>("expected blocks that divide {}, found {}", describe(shape), block);
    layout.shape.push_back(block);
    layout.strides.push_back(layout.strides[axis]);
    layout.shape[axis] /= block;
    layout.strides[axis] *= block;
  }
  if (!std::ranges::is_permutation(order, all_axes(layout.rank())))
    fail<ModelError>("expected an order of {} levels, found {}", layout.rank(), describe(order));

  Shape positions{0};
  for (Index level = 0; level < layout.rank(); ++level) {
    const Shape offsets = [&] {
      Shape all = all_axes(layout.size(order[level]));
      for (Index& offset : all) offset *= layout.stride(order[level]);
      return all;
    }();
    const bool is_dense = listed(levels, level, "level").scalar<std::uint8_t>(0).value_or(0) == 0;
    const Shape segments = index_vector(levels[level], 2);
    const Shape indices = index_vector(levels[level], 4);
    Shape next;
    for (Index parent = 0; parent < std::ssize(positions); ++parent) {
      const Index first = is_dense ? 0 : listed(segments, parent, "segment");
      const Index count =
          is_dense ? std::ssize(offsets)
                   : std::min(listed(segments, parent + 1, "segment") - first, std::ssize(offsets));
      for (Index i = 0; i < count; ++i)
        next.push_back(positions[parent] +
                       listed(offsets, is_dense ? i : listed(indices, first + i, "sparse"), "sparse"));
    }
    positions = std::move(next);
  }
  return positions;
}

SharedBytes densified(const FlatTable& sparsity, std::string_view values, DataType type, const Shape& shape) {
  const std::size_t size = size_of(type);
  if (element_count(shape) > 1 << 28)
    fail<UnsupportedError>("expected a sparse tensor of at most 2^28 elements, found {}", describe(shape));
  const Shape positions = sparse_positions(sparsity, shape);
  if (values.size() != positions.size() * size)
    fail<ModelError>("expected {} bytes of sparse values, found {}", positions.size() * size, values.size());
  std::vector<std::byte> dense(element_count(shape) * size);
  for (std::size_t i = 0; i < positions.size(); ++i)
    std::memcpy(&dense[positions[i] * size], &values[i * size], size);
  return SharedBytes(std::move(dense));
}

}  // namespace

TfliteTensor::TfliteTensor(const FlatTable& table, const std::vector<FlatTable>& buffers,
                           const SharedBytes& file)
    : name(table.text(3)),
      shape(table.vector<std::int32_t, Index>(0).value_or(Shape{})),
      is_variable(table.scalar<std::uint8_t>(5).value_or(0) != 0) {
  try {
    const DataType type = from_tflite_type(table.scalar<std::uint8_t>(1).value_or(0));
    encoding = {type, quantization_of(table.table(4), type, shape)};
    check_quantization(encoding, shape);

    const Shape signature = table.vector<std::int32_t, Index>(7).value_or(Shape{});
    for (const Index size : signature.empty() ? shape : signature)
      dimensions.push_back(size < 0 ? Dimension() : Dimension(size));

    const Index buffer = table.scalar<std::uint32_t>(2).value_or(0);
    const std::string_view data =
        buffer == 0 && buffers.empty() ? "" : data_of(listed(buffers, buffer, "buffer"), file.text());
    if (data.empty() && !table.table(6).exists()) return;
    constant =
        make_weight(type, shape,
                    table.table(6).exists() ? densified(table.table(6), data, type, shape) : file.part(data));
  } catch (const Error&) {
    rethrow_within(fmt::format("tensor '{}'", name));
  }
}

}  // namespace anygpu::detail

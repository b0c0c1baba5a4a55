#include "passes/joined_columns.hpp"

#include <fmt/format.h>

namespace anygpu::detail {
namespace {

struct Concatenation final : Recipe {
  struct Part {
    ConstantPtr source;
    Layout layout;
  };

  SharedBytes compute() const override {
    const Layout whole = Layout::row_major(shape);
    std::vector<std::byte> result(bytes_for(form, whole.count()));
    for (Index first = 0; const auto& [source, layout] : parts) {
      copy_elements(source->form, source->bytes().data(), layout, form, result.data(),
                    whole.sliced(axis, first, layout.size(axis)));
      source->release();
      first += layout.size(axis);
    }
    return SharedBytes(std::move(result));
  }

  std::vector<Part> parts;
  Index axis = 0;
  Shape shape;
  DataType form = DataType::float32;
};

ConstantPtr concatenated(std::vector<Concatenation::Part> parts, Index axis, DataType type) {
  const auto recipe = std::make_shared<Concatenation>();
  recipe->axis = axis;
  recipe->shape = parts[0].layout.shape;
  recipe->shape[axis] = 0;
  recipe->form = writable_form(parts[0].source->form);
  std::string description = fmt::format("joined along {}", axis);
  for (const auto& [source, layout] : parts) {
    recipe->shape[axis] += layout.size(axis);
    description += fmt::format(" {} {}", source->key.hex(), layout.key());
  }
  recipe->parts = std::move(parts);
  return make_deferred(type, recipe->form, recipe->shape, description, recipe);
}

/// Of a blocked matrix that is a whole constant: 0 if it is stored as [N, K], and 1 if as [K, N].
std::optional<Index> stored_column_axis(const View& matrix, const Blocks& blocks) {
  const Layout& layout = matrix.layout;
  if (layout.offset != 0 || matrix.count() != element_count(blocks.codes->shape) ||
      matrix.size(0) != blocks.length)
    return std::nullopt;
  if (blocks.inner == 1) return layout.moved(0, 1).is_row_major() ? std::optional(0) : std::nullopt;
  return blocks.inner == matrix.size(1) && layout.is_row_major() ? std::optional(1) : std::nullopt;
}

bool are_alike(const std::optional<Blocks::Parameter>& a, const std::optional<Blocks::Parameter>& b) {
  if (!a || !b) return !a && !b;
  return a->values->form == b->values->form && !a->factors == !b->factors &&
         a->is_uniform() == b->is_uniform() &&
         (!a->is_uniform() || a->values->at<double>(a->offset) == b->values->at<double>(b->offset));
}

class BlockJoiner {
 public:
  BlockJoiner(std::span<const View> matrices, const Function& function) : matrices_(matrices) {
    for (const View& matrix : matrices) all_.push_back(*function.blocks_of(matrix));
    axis_ = all_[0].inner == 1 ? 0 : 1;
  }

  Blocks joined() const {
    Blocks blocks = all_[0];
    blocks.used_bits = blocks.code_bits();
    blocks.codes = dense(blocks.length, [](const Blocks& each) { return each.codes; });
    if (axis_ == 1) blocks.inner = blocks.codes->shape[1];
    blocks.scales = parameter([](const Blocks& each) { return each.scales; });
    if (blocks.zero_points)
      blocks.zero_points = parameter([](const Blocks& each) { return *each.zero_points; });
    if (blocks.offsets) blocks.offsets = parameter([](const Blocks& each) { return *each.offsets; });
    return blocks;
  }

 private:
  Shape shape_of(std::size_t part, Index length) const {
    const Index columns = matrices_[part].size(1);
    return axis_ == 0 ? Shape{columns, length} : Shape{length, columns};
  }

  template <class Pick>
  ConstantPtr dense(Index length, Pick pick) const {
    std::vector<Concatenation::Part> parts;
    parts.reserve(all_.size());
    for (const Blocks& each : all_)
      parts.push_back({pick(each), Layout::row_major(shape_of(parts.size(), length))});
    return concatenated(parts, axis_, parts[0].source->type);
  }

  template <class Pick>
  Blocks::Parameter parameter(Pick pick) const {
    const Blocks& first = all_[0];
    Blocks::Parameter result = pick(first);
    if (result.is_uniform()) return result;
    std::vector<Concatenation::Part> parts;
    for (const Blocks& each : all_) {
      const auto [values, strides, offset, factors] = pick(each);
      parts.push_back({values,
                       {shape_of(parts.size(), ceil_div(first.length, first.size)),
                        {strides[axis_], strides[axis_ + 1]},
                        offset}});
    }
    result = {concatenated(parts, axis_, result.values->type), {}, 0, result.factors};
    result.strides[axis_] = result.values->shape[1];
    result.strides[axis_ + 1] = 1;
    if (result.factors) {
      result.factors =
          dense(first.length / Blocks::factor_span, [&](const Blocks& each) { return pick(each).factors; });
    }
    return result;
  }

  std::span<const View> matrices_;
  std::vector<Blocks> all_;
  Index axis_;
};

}  // namespace

bool can_join_columns(const View& a, const View& b, const Function& function) {
  if (!function.is_constant(a) || !function.is_constant(b) || a.type != b.type ||
      compute_type(a.type) != DataType::float32)
    return false;
  const Blocks* const left = function.blocks_of(a);
  const Blocks* const right = function.blocks_of(b);
  if (left && right) {
    const std::optional<Index> axis = stored_column_axis(a, *left);
    return axis && axis == stored_column_axis(b, *right) && left->size == right->size &&
           left->codes->form == right->codes->form && left->code_bits() == right->code_bits() &&
           are_alike(left->scales, right->scales) && are_alike(left->zero_points, right->zero_points) &&
           are_alike(left->offsets, right->offsets);
  }
  const DataType form = function.form_of(a);
  return !function.storages[a.storage].constant->blocks && !function.storages[b.storage].constant->blocks &&
         form == function.form_of(b) && (form == DataType::float32 || is_half(form));
}

View add_joined_columns(std::span<const View> matrices, Function& function) {
  const DataType type = matrices[0].type;
  // A matrix that is stored as [N, K] stays so, which makes each copy one run of bytes.
  const bool is_transposed = !matrices[0].layout.has_unit_columns();
  const auto as_stored = [&](const Layout& layout) { return is_transposed ? layout.moved(0, 1) : layout; };
  if (function.blocks_of(matrices[0])) {
    const Blocks blocks = BlockJoiner(matrices, function).joined();
    const View joined = function.add_constant(make_blocked(type, blocks));
    return blocks.inner == 1 ? joined.with(joined.layout.moved(0, 1)) : joined;
  }
  std::vector<Concatenation::Part> parts;
  for (const View& matrix : matrices)
    parts.push_back({function.storages[matrix.storage].constant, as_stored(matrix.layout)});
  const View joined = function.add_constant(concatenated(std::move(parts), is_transposed ? 0 : 1, type));
  return joined.with(as_stored(joined.layout));
}

}  // namespace anygpu::detail

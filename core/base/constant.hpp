#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/form.hpp"
#include "base/hash.hpp"

namespace anygpu::detail {

struct Constant;
using ConstantPtr = std::shared_ptr<const Constant>;

/// The blocked form, whose elements are (code - zero point) * scale + offset. Seen as [outer, length, inner],
/// each `size` neighbours along the length share these three.
struct Blocks {
  static constexpr Index factor_span = 256;

  /// One value for each block, through strides over [outer, block, inner].
  struct Parameter {
    ConstantPtr values;
    std::array<Index, 3> strides{};
    Index offset = 0;
    /// If set, the values are int8, and those of each `factor_span` elements are multiplied by one of these
    /// float16 numbers. The length is then a multiple of that span, and `inner` is 1.
    ConstantPtr factors = {};

    bool is_uniform() const { return strides == std::array<Index, 3>{}; }
  };

  ConstantPtr codes;
  Index length = 1;
  Index inner = 1;
  Index size = 1;
  Parameter scales;
  std::optional<Parameter> zero_points;
  std::optional<Parameter> offsets = {};  ///< In the same form as the scales, and with the same strides.
  int used_bits = 0;                      ///< Of each code, if its form has more.

  int code_bits() const;
  /// Where among a parameter's values that of the element at this position is.
  Index position_in(const Parameter& parameter, Index element) const;
  double value_of(const Parameter& parameter, Index element) const;
  float decode(Index element) const;
  /// Whether the codes are integers of 8 bits or fewer, which kernels can decode.
  bool has_small_codes() const;
};

/// Computes a constant's bytes when they are first needed.
struct Recipe {
  virtual ~Recipe() = default;
  virtual SharedBytes compute() const = 0;
};

/// A row-major tensor that is known before the run: a weight or the result of folding.
struct Constant {
  DataType type;
  Shape shape;
  DataType form;
  Digest key;  ///< Equal keys mean equal elements, so the programs of a session share one upload.
  /// Unless it is blocked. Use `bytes`, since this is empty until a recipe has run.
  mutable SharedBytes data = {};
  std::optional<Blocks> blocks = {};
  /// A constant that has one belongs to a single session.
  std::shared_ptr<const Recipe> recipe = {};

  std::span<const std::byte> bytes() const;
  /// Frees the memory that can be filled again, from the mapped file or by the recipe.
  void release() const;
  /// Converts all the elements.
  void read(DataType to, std::byte* destination) const;

  template <class T>
  T at(Index index) const {
    return blocks ? saturating_cast<T>(blocks->decode(index)) : load_as<T>(form, bytes().data(), index);
  }
};

/// From elements that are packed in `form`, as files hold them. It does not read them.
ConstantPtr make_weight(DataType type, DataType form, Shape shape, const SharedBytes& data);
inline ConstantPtr make_weight(DataType type, Shape shape, const SharedBytes& data) {
  return make_weight(type, type, std::move(shape), data);
}

/// Of a float type, with the shape of its codes.
ConstantPtr make_blocked(DataType type, Blocks blocks);

/// Its bytes come from the recipe. `description` says all that they depend on.
ConstantPtr make_deferred(DataType type, DataType form, Shape shape, std::string_view description,
                          std::shared_ptr<const Recipe> recipe);

/// Keyed by content, since each program computes these anew.
ConstantPtr make_constant(DataType type, DataType form, Shape shape, std::vector<std::byte> data);

template <class T>
ConstantPtr make_constant(Shape shape, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return make_constant(data_type_of<T>(), data_type_of<T>(), std::move(shape), {bytes.begin(), bytes.end()});
}

}  // namespace anygpu::detail

#pragma once

#include <flatbuffers/flatbuffers.h>

#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/data_type.hpp"
#include "base/shape.hpp"

namespace anygpu::detail {

/// The position of a field in its table. It is made from one of a schema's enumerators, never from a number.
struct Slot {
  constexpr Slot() = default;
  template <class Field>
    requires std::is_enum_v<Field>
  constexpr Slot(Field field) : index(static_cast<std::uint8_t>(field)) {}

  std::uint8_t index = 0;
};

/// A FlatBuffers table. The verifier checks each access, and a failure throws
/// ModelError. An absent table reads as one with no fields.
class FlatTable {
 public:
  /// The buffer's root. `verifier` covers `buffer` and must outlive every table.
  FlatTable(flatbuffers::Verifier& verifier, std::string_view buffer);

  bool exists() const { return table_ != nullptr; }
  bool has(Slot slot) const { return field(slot, 1) != nullptr; }

  template <class T>
  std::optional<T> scalar(Slot slot) const {
    const std::uint8_t* at = field(slot, sizeof(T));
    return at ? std::optional(load_element<T>(reinterpret_cast<const std::byte*>(at), 0)) : std::nullopt;
  }

  /// A writer leaves out a scalar that equals the schema's default, which `fallback` must therefore be.
  template <class T>
  T get(Slot slot, T fallback = {}) const {
    return scalar<T>(slot).value_or(fallback);
  }

  /// A vector's or a string's bytes, or std::nullopt if it is absent.
  std::optional<std::string_view> bytes(Slot slot, std::size_t element_size = 1) const;

  template <class T, class As = T>
  std::optional<std::vector<As>> vector(Slot slot) const {
    const std::optional<std::string_view> data = bytes(slot, sizeof(T));
    if (!data) return std::nullopt;
    std::vector<As> values(data->size() / sizeof(T));
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = load_element<T>(reinterpret_cast<const std::byte*>(data->data()), i);
    return values;
  }

  /// A vector of integers, which is empty if absent.
  template <class Stored = std::int32_t>
  Shape integers(Slot slot) const {
    return vector<Stored, Index>(slot).value_or(Shape{});
  }

  std::string_view text(Slot slot) const { return bytes(slot).value_or(""); }
  FlatTable table(Slot slot) const;
  std::vector<FlatTable> tables(Slot slot) const;

 private:
  FlatTable(flatbuffers::Verifier& verifier, const std::uint8_t* table);
  const std::uint8_t* field(Slot slot, std::size_t size) const;
  const std::uint8_t* follow(const std::uint8_t* offset) const;

  flatbuffers::Verifier* verifier_;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace anygpu::detail

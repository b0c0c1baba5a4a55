#pragma once

#include <flatbuffers/flatbuffers.h>

#include <optional>
#include <string_view>
#include <vector>

#include "base/data_type.hpp"

namespace anygpu::detail {

/// A FlatBuffers table, read by slot number. The verifier checks each access, and a failure throws
/// ModelError. An absent table reads as one with no fields.
class FlatTable {
 public:
  /// The buffer's root. `verifier` covers `buffer` and must outlive every table.
  FlatTable(flatbuffers::Verifier& verifier, std::string_view buffer);

  bool exists() const { return table_ != nullptr; }

  template <class T>
  std::optional<T> scalar(int slot) const {
    const std::uint8_t* at = field(slot, sizeof(T));
    return at ? std::optional(load_element<T>(reinterpret_cast<const std::byte*>(at), 0)) : std::nullopt;
  }

  /// A vector's or a string's bytes. Empty if absent.
  std::optional<std::string_view> bytes(int slot, std::size_t element_size = 1) const;

  template <class T, class As = T>
  std::optional<std::vector<As>> vector(int slot) const {
    const std::optional<std::string_view> data = bytes(slot, sizeof(T));
    if (!data) return std::nullopt;
    std::vector<As> values(data->size() / sizeof(T));
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = load_element<T>(reinterpret_cast<const std::byte*>(data->data()), i);
    return values;
  }

  std::string_view text(int slot) const { return bytes(slot).value_or(""); }
  FlatTable table(int slot) const;
  std::vector<FlatTable> tables(int slot) const;

 private:
  FlatTable(flatbuffers::Verifier& verifier, const std::uint8_t* table);
  const std::uint8_t* field(int slot, std::size_t size) const;
  const std::uint8_t* follow(const std::uint8_t* offset) const;

  flatbuffers::Verifier* verifier_;
  const flatbuffers::Table* table_ = nullptr;
};

}  // namespace anygpu::detail

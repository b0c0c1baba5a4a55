#pragma once

#include <flatbuffers/flatbuffers.h>

#include <functional>
#include <ranges>
#include <vector>

#include "formats/flat_table.hpp"

namespace anygpu::litert {

using Written = flatbuffers::Offset<void>;

/// A FlatBuffers table that is being written. It holds its fields back until `finish`, so that those which
/// are tables or vectors can be written meanwhile.
class Table {
 public:
  explicit Table(flatbuffers::FlatBufferBuilder& builder) : builder_(builder) {}

  template <class T>
  Table& number(detail::Slot slot, T value) {
    fields_.emplace_back([=, this] { builder_.AddElement<T>(offset_of(slot), value); });
    return *this;
  }

  Table& child(detail::Slot slot, Written written) {
    fields_.emplace_back([=, this] { builder_.AddOffset(offset_of(slot), written); });
    return *this;
  }

  template <class Range>
  Table& list(detail::Slot slot, const Range& items) {
    using Item = std::ranges::range_value_t<Range>;
    return child(slot, builder_.CreateVector(std::vector<Item>(items.begin(), items.end())).Union());
  }

  Table& text(detail::Slot slot, const char* text) {
    return text ? child(slot, builder_.CreateString(text).Union()) : *this;
  }

  Written finish() {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& add : fields_) add();
    return {builder_.EndTable(start)};
  }

 private:
  static flatbuffers::voffset_t offset_of(detail::Slot slot) {
    return flatbuffers::FieldIndexToOffset(slot.index);
  }

  flatbuffers::FlatBufferBuilder& builder_;
  std::vector<std::function<void()>> fields_;
};

}  // namespace anygpu::litert

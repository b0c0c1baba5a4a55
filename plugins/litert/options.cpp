#include "options.hpp"

#include <cstring>

#include "base/fail.hpp"

namespace anygpu::litert {
namespace {

/// Reads a C struct's members one after another.
class Members {
 public:
  explicit Members(const std::byte* start) : start_(start) {}

  template <class T>
  T next() {
    T value;
    offset_ = (offset_ + alignof(T) - 1) / alignof(T) * alignof(T);
    std::memcpy(static_cast<void*>(&value), start_ + offset_,
                sizeof value);  // NOLINT(bugprone-sizeof-expression)
    offset_ += sizeof value;    // NOLINT(bugprone-sizeof-expression)
    return value;
  }

 private:
  const std::byte* start_;
  std::size_t offset_ = 0;
};

std::size_t within(std::int64_t value, std::int64_t most) {
  if (value < 0 || value > most)
    detail::fail<UnsupportedError>("an option is {}, where LiteRT's struct should hold 0 to {}", value, most);
  return value;
}

template <class T, std::size_t size>
void write_first(Table& table, detail::Slot slot, const std::array<T, size>& items, std::int64_t count) {
  table.list(slot, std::span(items).first(within(count, size)));
}

template <class T>
void write_counted(Table& table, detail::Slot slot, Members& members) {
  const auto items = members.next<std::array<T, 8>>();
  write_first(table, slot, items, members.next<int>());
}

}  // namespace

void write_options(Table& table, const detail::tflite::Params& layout, const std::byte* params,
                   std::size_t rank, const WriteGraph& write_graph) {
  using enum detail::tflite::Param::Kind;
  constexpr int most_choices = 15;
  const auto axes = static_cast<std::int64_t>(rank);
  Members members(params);
  for (const auto& [kind, slot] : layout.members) {
    switch (kind) {
      case none: return;
      case flag: table.number<std::uint8_t>(slot, within(members.next<std::uint8_t>(), 1)); break;
      case choice: table.number<std::uint8_t>(slot, within(members.next<int>(), most_choices)); break;
      case choice_from_1:
        table.number<std::uint8_t>(slot, within(members.next<int>() - 1LL, most_choices));
        break;
      case number: table.number(slot, members.next<std::int32_t>()); break;
      case narrowed_number: table.number<std::int64_t>(slot, members.next<int>()); break;
      case long_number: table.number(slot, members.next<std::int64_t>()); break;
      case real: table.number(slot, members.next<float>()); break;
      case counted_numbers: write_counted<std::int32_t>(table, slot, members); break;
      case counted_longs: write_counted<std::int64_t>(table, slot, members); break;
      case longs_by_axis: write_first(table, slot, members.next<std::array<std::int64_t, 8>>(), axes); break;
      case longs_by_side:
        write_first(table, slot, members.next<std::array<std::int64_t, 16>>(), 2 * axes);
        break;
      case real_list: {
        const std::size_t count = within(members.next<int>(), INT32_MAX);
        table.list(slot, std::span(members.next<const float*>(), count));
        break;
      }
      case called_graph:
      case combining_graph: table.number(slot, write_graph(members.next<int>(), kind)); break;
      case unused_flag: members.next<std::uint8_t>(); break;
      case unused_pointer: members.next<const void*>(); break;
    }
  }
}

}  // namespace anygpu::litert

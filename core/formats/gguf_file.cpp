#include "formats/gguf_file.hpp"

#include <utility>

#include "formats/reading.hpp"
#include "os/paths.hpp"

namespace anygpu::detail::gguf {
namespace {

enum ValueType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, text, array, u64, i64, f64 };

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) fail_damaged("it ends inside its header; download it again");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <class T>
  T number() {
    return load_element<T>(reinterpret_cast<const std::byte*>(take(sizeof(T)).data()), 0);
  }

  std::string_view string() { return take(number<std::uint64_t>()); }

  /// Of things that take at least a byte each.
  std::uint64_t count() {
    const auto count = number<std::uint64_t>();
    if (count > rest_.size()) fail_damaged("it lists {} items in its last {} bytes", count, rest_.size());
    return count;
  }

  /// Without `keeps`, texts and arrays are only stepped over.
  MetadataValue value(std::uint32_t type, bool keeps, int depth = 0) {
    switch (type) {
      case u8: return integer<std::uint8_t>();
      case i8: return integer<std::int8_t>();
      case u16: return integer<std::uint16_t>();
      case i16: return integer<std::int16_t>();
      case u32: return integer<std::uint32_t>();
      case i32: return integer<std::int32_t>();
      case u64: return integer<std::uint64_t>();
      case i64: return integer<std::int64_t>();
      case f32: return {double{number<float>()}};
      case f64: return {number<double>()};
      case boolean: return {number<std::uint8_t>() != 0};
      case text: return {std::string(string().substr(0, keeps ? std::string::npos : 0))};
      case array: return items(keeps, depth);
      default: fail_damaged("a value has the unknown type {}", type);
    }
  }

 private:
  template <class T>
  MetadataValue integer() {
    const T found = number<T>();
    if (!std::in_range<std::int64_t>(found)) return {static_cast<double>(found)};
    return {static_cast<std::int64_t>(found)};
  }

  MetadataValue items(bool keeps, int depth) {
    if (depth == max_nesting) fail_damaged("its arrays are nested more than {} deep", max_nesting);
    const auto type = number<std::uint32_t>();
    std::vector<MetadataValue> kept;
    for (std::uint64_t left = count(); left > 0; --left) {
      MetadataValue item = value(type, keeps, depth + 1);
      if (keeps) kept.push_back(std::move(item));
    }
    return {std::move(kept)};
  }

  std::string_view rest_;
};

void check_version(std::uint32_t version) {
  if (version == 2 || version == 3) return;
  if (version != 0 && (version & 0xffff) == 0)
    fail<UnsupportedError>("big-endian GGUF files are not supported; use the model's little-endian file");
  fail<UnsupportedError>("GGUF version {} is not supported, only versions 2 and 3", version);
}

Index whole_number(const File& file, std::string_view key, Index fallback) {
  const auto found = file.keys.find(key);
  if (found == file.keys.end()) return fallback;
  const MetadataValue stored = found->second.decoded();
  if (const auto* number = std::get_if<Index>(&stored.value)) return *number;
  fail_damaged("the key '{}' is not a whole number", key);
}

Shape read_shape(Cursor& cursor) {
  constexpr std::uint32_t most_axes = 4;
  const auto axes = cursor.number<std::uint32_t>();
  if (axes > most_axes) fail_damaged("a tensor has {} axes, and GGUF allows {}", axes, most_axes);
  Shape shape(axes);
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) *size = cursor.number<Index>();
  element_count(shape);
  return shape;
}

File read_part(const SharedBytes& bytes) {
  File file{bytes};
  Cursor cursor(bytes.text().substr(4));
  check_version(cursor.number<std::uint32_t>());
  const std::uint64_t tensors = cursor.count();
  for (std::uint64_t keys = cursor.count(); keys > 0; --keys) {
    const std::string_view key = cursor.string();
    const auto type = cursor.number<std::uint32_t>();
    const std::string_view start = cursor.rest();
    cursor.value(type, false);
    if (!file.keys.try_emplace(key, type, start.substr(0, start.size() - cursor.rest().size())).second)
      fail_damaged("it has the key '{}' twice", key);
  }
  std::map<std::string, std::uint64_t> offsets;
  while (offsets.size() < tensors) {
    const std::string name(cursor.string());
    file.tensors[name] = {read_shape(cursor), cursor.number<std::uint32_t>()};
    if (!offsets.emplace(name, cursor.number<std::uint64_t>()).second)
      fail_damaged("it has the tensor '{}' twice", name);
  }
  const Index alignment = whole_number(file, "general.alignment", 32);
  if (alignment < 1 || alignment > 1 << 30) fail_damaged("'general.alignment' is {}", alignment);
  const auto from = [](std::string_view data, std::uint64_t first) {
    return data.substr(std::min<std::uint64_t>(first, data.size()));
  };
  const std::string_view data =
      from(bytes.text(), round_up(std::ssize(bytes.text()) - std::ssize(cursor.rest()), alignment));
  for (const auto& [name, offset] : offsets) file.tensors[name].rest = bytes.part(from(data, offset));
  return file;
}

void add_other_parts(File& file, const std::optional<std::filesystem::path>& path) {
  const Index parts = whole_number(file, "split.count", 1);
  if (parts <= 1) return;
  const auto ending = [&](Index part) { return fmt::format("-{:05}-of-{:05}.gguf", part, parts); };
  std::string stem = path ? os::text_of(*path) : "";
  if (whole_number(file, "split.no", 0) != 0 || !stem.ends_with(ending(1))) {
    fail<ModelError>(
        "this is one of {} parts of a model; open the file whose name ends in {}, with the others beside it",
        parts, ending(1));
  }
  stem.resize(stem.size() - ending(1).size());
  for (Index part = 2; part <= parts; ++part) {
    try {
      const SharedBytes bytes = SharedBytes::map_file(os::path_of(stem + ending(part)));
      if (!bytes.text().starts_with("GGUF")) fail_damaged("it does not start as a GGUF file does");
      file.tensors.merge(read_part(bytes).tensors);
    } catch (const Error&) {
      rethrow_within(stem + ending(part));
    }
  }
}

}  // namespace

MetadataValue StoredValue::decoded() const { return Cursor(bytes).value(type, true); }

File read_file(const SharedBytes& bytes, const std::optional<std::filesystem::path>& path) {
  File file = read_part(bytes);
  add_other_parts(file, path);
  return file;
}

}  // namespace anygpu::detail::gguf

#include "formats/protobuf.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace anygpu::detail {

using enum protozero::pbf_wire_type;

bool Fields::next() {
  if (unread_) reader_.skip();
  unread_ = reader_.next();
  return unread_;
}

bool Fields::take(FieldNumber number, protozero::pbf_wire_type type) {
  if (!unread_ || reader_.tag() != number.value || reader_.wire_type() != type) return false;
  unread_ = false;
  return true;
}

bool Fields::read(FieldNumber number, std::string_view& value) {
  if (!take(number, length_delimited)) return false;
  const protozero::data_view view = reader_.get_view();
  value = {view.data(), view.size()};
  return true;
}

bool Fields::read(FieldNumber number, Index& value) {
  if (!take(number, varint)) return false;
  value = reader_.get_int64();
  return true;
}

bool Fields::read(FieldNumber number, float& value) {
  if (!take(number, fixed32)) return false;
  value = reader_.get_float();
  return true;
}

void Fields::append(FieldNumber number, std::vector<std::string_view>& values) {
  if (std::string_view value; read(number, value)) values.push_back(value);
}

void Fields::append(FieldNumber number, std::vector<Index>& values) {
  if (take(number, varint)) values.push_back(reader_.get_int64());
  if (!take(number, length_delimited)) return;
  for (const Index value : reader_.get_packed_int64()) values.push_back(value);
}

void Fields::append(FieldNumber number, std::vector<float>& values) {
  if (take(number, fixed32)) values.push_back(reader_.get_float());
  if (!take(number, length_delimited)) return;
  for (const float value : reader_.get_packed_float()) values.push_back(value);
}

void Fields::append(FieldNumber number, std::vector<double>& values) {
  if (take(number, fixed64)) values.push_back(reader_.get_double());
  if (!take(number, length_delimited)) return;
  for (const double value : reader_.get_packed_double()) values.push_back(value);
}

std::vector<std::string_view> repeated_field(std::string_view message, FieldNumber number) {
  std::vector<std::string_view> values;
  for (Fields fields(message); fields.next();) fields.append(number, values);
  return values;
}

std::string_view bytes_field(std::string_view message, FieldNumber number) {
  std::string_view value;
  for (Fields fields(message); fields.next();) fields.read(number, value);
  return value;
}

Index integer_field(std::string_view message, FieldNumber number) {
  Index value = 0;
  for (Fields fields(message); fields.next();) fields.read(number, value);
  return value;
}

bool starts_with_integer_field(std::string_view message, FieldNumber number) {
  constexpr int wire_type_bits = 3;
  return message.starts_with(
      static_cast<char>(number.value << wire_type_bits | static_cast<std::uint32_t>(varint)));
}

std::string describe_foreign(std::string_view bytes) {
  struct Signature {
    std::string_view magic;
    std::string_view description;
  };
  static constexpr Signature signatures[] = {
      {"version https://git-lfs", "a Git LFS pointer (run `git lfs pull`)"},
      {"GGUF", "a GGUF model"},
      {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint"},
      {"\x93NUMPY", "a NumPy array"},
      {"\x89PNG", "a PNG image"},
      {"\xff\xd8\xff", "a JPEG image"},
  };
  if (bytes.empty()) return "no data";
  for (const auto& [magic, description] : signatures) {
    if (bytes.starts_with(magic)) return std::string(description);
  }
  const auto is_text = [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\r' || c == '\t'; };
  if (std::ranges::all_of(bytes.substr(0, 64), is_text)) return "text";
  return fmt::format("{} bytes of another format", bytes.size());
}

}  // namespace anygpu::detail

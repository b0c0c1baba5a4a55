#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include <protozero/pbf_reader.hpp>

#include "base/shape.hpp"

namespace anygpu::detail {

/// A field's number. It is made from one of a schema's enumerators, never from a bare number.
struct FieldNumber {
  template <class Field>
    requires std::is_enum_v<Field>
  constexpr FieldNumber(Field field) : value(static_cast<std::uint32_t>(field)) {}

  std::uint32_t value;
};

/// Walks a protobuf message. A field with an unexpected wire type is skipped, like an unknown one.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  /// Moves to the next field, passing over the current one if it was not read.
  bool next();

  /// Each of these reads the current field into `value` if it has that number.
  bool read(FieldNumber number, std::string_view& value);
  bool read(FieldNumber number, Index& value);
  bool read(FieldNumber number, float& value);
  /// Repeated fields, packed or not.
  void append(FieldNumber number, std::vector<std::string_view>& values);
  void append(FieldNumber number, std::vector<Index>& values);
  void append(FieldNumber number, std::vector<float>& values);
  void append(FieldNumber number, std::vector<double>& values);

 private:
  bool take(FieldNumber number, protozero::pbf_wire_type type);

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

/// Every value of a field that holds strings, bytes or messages.
std::vector<std::string_view> repeated_field(std::string_view message, FieldNumber number);

/// The last such value, which is the one that counts if the field is not repeated. It is empty if absent.
std::string_view bytes_field(std::string_view message, FieldNumber number);

/// The last value of an integer or an enum, or 0 if it is absent.
Index integer_field(std::string_view message, FieldNumber number);

/// Whether the first byte is the key of this integer field, whose number must be below 16.
bool starts_with_integer_field(std::string_view message, FieldNumber number);

/// What `bytes` seem to be, for a message that says they are not the expected protobuf.
std::string describe_foreign(std::string_view bytes);

}  // namespace anygpu::detail

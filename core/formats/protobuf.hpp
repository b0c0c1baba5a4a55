#pragma once

#include <string_view>
#include <vector>

#include <protozero/pbf_reader.hpp>

#include "base/shape.hpp"

namespace anygpu::detail {

/// Walks a protobuf message. A field with an unexpected wire type is skipped, like an unknown one.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  /// Moves to the next field, passing over the current one if it was not read.
  bool next();

  /// Each of these reads the current field into `value` if it has that number.
  bool read(std::uint32_t number, std::string_view& value);
  bool read(std::uint32_t number, Index& value);
  bool read(std::uint32_t number, float& value);
  /// Repeated fields, packed or not.
  void append(std::uint32_t number, std::vector<std::string_view>& values);
  void append(std::uint32_t number, std::vector<Index>& values);
  void append(std::uint32_t number, std::vector<float>& values);
  void append(std::uint32_t number, std::vector<double>& values);

 private:
  bool take(std::uint32_t number, protozero::pbf_wire_type type);

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

/// What `bytes` seem to be, for a message that says they are not the expected protobuf.
std::string describe_foreign(std::string_view bytes);

}  // namespace anygpu::detail

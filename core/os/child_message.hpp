#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "os/paths.hpp"

// A child process and its parent send each other JSON, one message to a line.
namespace anygpu::detail::os {

using Message = nlohmann::ordered_json;

inline std::string line_of(const Message& message) {
  return message.dump(-1, ' ', true, Message::error_handler_t::replace);
}

/// As bytes, since a path need not be UTF-8.
inline Message packed_path(const std::filesystem::path& path) {
  const std::string text = text_of(path);
  return std::vector(text.begin(), text.end());
}

inline std::filesystem::path unpacked_path(const Message& packed) {
  const std::vector<char> bytes = packed;
  return path_of({bytes.data(), bytes.size()});
}

}  // namespace anygpu::detail::os

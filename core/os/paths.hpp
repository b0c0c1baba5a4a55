#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Text is UTF-8 everywhere. On Windows a path's own conversions from and to `char` may use another code page.
namespace anygpu::detail::os {

inline std::filesystem::path path_of(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

inline std::string text_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

}  // namespace anygpu::detail::os

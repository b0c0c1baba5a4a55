#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace anygpu::detail {

/// The parts of a text between its separators, without the empty ones.
inline std::vector<std::string_view> pieces(std::string_view text, char separator) {
  std::vector<std::string_view> found;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) found.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return found;
}

}  // namespace anygpu::detail

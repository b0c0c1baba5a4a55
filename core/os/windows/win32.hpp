#pragma once

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <memory>
#include <string>
#include <string_view>
#include <system_error>

namespace anygpu::detail::os {

// NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): the calls are given the size.
/// These two replace what is not valid Unicode.
inline std::wstring utf16_of(std::string_view text) {
  const auto size = static_cast<int>(text.size());
  std::wstring wide(text.size(), L'\0');
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

inline std::string utf8_of(std::wstring_view wide) {
  const auto size = static_cast<int>(wide.size());
  std::string text(3 * wide.size(), '\0');
  text.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, text.data(), 3 * size, nullptr, nullptr));
  return text;
}
// NOLINTEND(bugprone-suspicious-stringview-data-usage)

inline std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

/// Throws std::system_error if the call that made the handle failed.
inline Handle checked(HANDLE handle) {
  if (!handle || handle == INVALID_HANDLE_VALUE) throw std::system_error(last_error());
  return Handle(handle);
}

}  // namespace anygpu::detail::os

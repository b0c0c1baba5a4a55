#include "os/shared_library.hpp"

#include <fmt/format.h>

#include "os/windows/win32.hpp"

namespace anygpu::detail::os {

/// The flag leaves the working folder out of the search, since anyone may have put a DLL there.
SharedLibrary::SharedLibrary(const char* name)
    : handle_(LoadLibraryExW(utf16_of(name).c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)) {
  if (handle_) return;
  const std::error_code error = last_error();
  failure_ = fmt::format("{}: {}", name, error.message());
}

SharedLibrary SharedLibrary::of_vendor(const char* name) { return SharedLibrary(name); }

void* SharedLibrary::symbol(const char* name) const {
  return handle_ ? reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name)) : nullptr;
}

}  // namespace anygpu::detail::os

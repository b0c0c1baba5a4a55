#include "os/environment.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

#include "os/paths.hpp"
#include "os/shared_library.hpp"
#include "os/windows/win32.hpp"
// These need windows.h before them.
#include <shellapi.h>
#include <shlwapi.h>

namespace anygpu::detail::os {

std::optional<std::string> environment(const char* name) {
  const std::wstring wide_name = utf16_of(name);
  std::wstring value(GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  if (value.empty()) return std::nullopt;
  value.resize(GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size())));
  return utf8_of(value);
}

void set_environment(const char* name, const char* value) {
  _wputenv_s(utf16_of(name).c_str(), utf16_of(value ? value : "").c_str());
}

/// `argv` has lost whatever the user's code page lacks.
std::vector<std::string> program_arguments(int, const char* const*) {
  int count = 0;
  wchar_t** const wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  arguments.reserve(count);
  for (int i = 0; i < count; ++i) arguments.push_back(utf8_of(wide[i]));
  LocalFree(static_cast<void*>(wide));
  return arguments;
}

std::filesystem::path user_cache_folder() { return path_of(environment("LOCALAPPDATA").value_or("")); }

bool is_null_device(const std::filesystem::path& path) {
  return path / "" == "/dev/null/" || _wcsicmp((path / "").make_preferred().c_str(), L"NUL\\") == 0;
}

std::string system_name() {
  // GetVersionEx tells a program without a manifest that it runs on Windows 8.
  const SharedLibrary system("ntdll.dll");
  OSVERSIONINFOW version{sizeof version};
  if (const auto get_version = system.function<LONG WINAPI(OSVERSIONINFOW*)>("RtlGetVersion"))
    get_version(&version);
  return fmt::format("Windows {}.{}.{}{} on {}", version.dwMajorVersion, version.dwMinorVersion,
                     version.dwBuildNumber, system.symbol("wine_get_version") ? " (Wine)" : "",
                     environment("PROCESSOR_ARCHITECTURE").value_or("an unknown CPU"));
}

bool is_stderr_a_terminal() {
  void* const console = GetStdHandle(STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(console, &mode) && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

/// A console takes UTF-16, whatever its code page. A file or a pipe refuses that call.
void write_to_stderr(std::string_view text) {
  const std::wstring wide = utf16_of(text);
  DWORD written = 0;
  if (WriteConsoleW(GetStdHandle(STD_ERROR_HANDLE), wide.data(), static_cast<DWORD>(wide.size()), &written,
                    nullptr))
    return;
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
  static_cast<void>(std::fflush(stderr));
}

bool matches_wildcards(const std::string& pattern, const std::string& name) {
  return !pattern.empty() && PathMatchSpecW(utf16_of(name).c_str(), utf16_of(pattern).c_str());
}

}  // namespace anygpu::detail::os

#include "pocl_cache.hpp"

#include <fmt/format.h>

#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/paths.hpp"

namespace anygpu::detail::opencl {

std::string cache_fault_of(std::string_view driver) {
  if (!driver.starts_with("Portable Computing Language")) return {};
  const std::optional<std::string> chosen = os::environment("POCL_CACHE_DIR");
  if (!chosen && os::user_cache_folder().empty()) return {};
  const std::filesystem::path folder =
      chosen ? os::path_of(*chosen) : os::user_cache_folder() / "pocl" / "kcache";
  const std::error_code error = os::check_writable(folder);
  if (!error) return {};
  return fmt::format(
      ", because PoCL cannot write its cache in {} ({}); if the home folder is read-only, set POCL_CACHE_DIR "
      "to a writable folder",
      os::text_of(folder), error.message());
}

}  // namespace anygpu::detail::opencl

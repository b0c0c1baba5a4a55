#include "device/kernel_source.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

void append_expanded(std::string& source, std::string_view folder, std::string_view name) {
  const std::string path = fmt::format("{}/{}", folder, name);
  const auto files = embedded_files();
  const auto file = std::ranges::find(files, path, &EmbeddedFile::path);
  if (file == files.end()) fail<DeviceError>("expected {} among the embedded kernels, found none", path);

  constexpr std::string_view directive = "#include \"";
  std::string_view rest = file->text;
  for (std::size_t at = 0; (at = rest.find(directive)) != rest.npos;) {
    source += rest.substr(0, at);
    rest.remove_prefix(at + directive.size());
    append_expanded(source, folder, rest.substr(0, rest.find('"')));
    rest.remove_prefix(rest.find('\n') + 1);
  }
  source += rest;
}

}  // namespace

std::string kernel_source(const KernelVariant& variant, const Language& language) {
  std::string source = std::string(language.first_line) + variant.defines;
  append_expanded(source, language.folder, variant.name + std::string(language.extension));
  return source;
}

}  // namespace anygpu::detail

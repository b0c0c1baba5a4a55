#include "device/kernel_source.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

void append_expanded(std::string& source, std::string_view folder, std::string_view name,
                     std::string_view omitted) {
  if (name == omitted) return;
  const std::string path = fmt::format("{}/{}", folder, name);
  const auto files = embedded_files();
  const auto file = std::ranges::find(files, path, &EmbeddedFile::path);
  if (file == files.end()) fail<DeviceError>("this build of anygpu lacks the kernel file {}", path);

  constexpr std::string_view directive = "#include \"";
  std::string_view rest = file->text;
  for (std::size_t at = 0; (at = rest.find(directive)) != rest.npos;) {
    source += rest.substr(0, at);
    rest.remove_prefix(at + directive.size());
    append_expanded(source, folder, rest.substr(0, rest.find('"')), omitted);
    rest.remove_prefix(rest.find('\n') + 1);
  }
  source += rest;
}

}  // namespace

std::string expanded(const Language& language, std::string_view file, std::string_view omitted) {
  std::string text;
  append_expanded(text, language.folder, file, omitted);
  return text;
}

std::string defines_of(std::span<const Macro> macros) {
  std::string lines;
  for (const Macro& macro : macros)
    lines += fmt::format("#define {}{} {}\n", macro.name, macro.parameters, macro.body);
  return lines;
}

std::string defines_of(const KernelVariant& variant) {
  return defines_of(variant.settings) + defines_of(variant.code);
}

std::string kernel_source(const KernelVariant& variant, const Language& language) {
  return std::string(language.first_line) + defines_of(variant) +
         expanded(language, variant.name + std::string(language.extension));
}

}  // namespace anygpu::detail

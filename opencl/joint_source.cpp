// OpenCL C has no namespaces, so macros give each variant's types and functions names of their own.
#include "joint_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "device/kernel_source.hpp"

namespace anygpu::detail::opencl {
namespace {

constexpr std::string_view shared_file = "scalar.h";
constexpr std::string_view letters = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

std::string_view word_before(std::string_view line, std::string_view marks) {
  line = line.substr(0, line.find_first_of(marks));
  return line.substr(line.find_last_not_of(letters) + 1);
}

/// The type or the function that starts or ends on a line which is not indented. Empty if there is none.
std::string_view defined_by(std::string_view line) {
  if (line.starts_with("INLINE ")) return word_before(line, "(");
  if (line.starts_with("KERNEL(") || line.starts_with("DEFINE_ROW_REDUCTION("))
    return word_before(line, ",)");
  const bool names_type = line.starts_with("} ") || (line.starts_with("typedef ") && line.ends_with(';'));
  return names_type ? word_before(line, "[;") : "";
}

std::string enclosed(const std::string& text, std::size_t position) {
  std::string before = fmt::format("#define OWN(name) JOIN(name, _{})\n", position);
  std::string after = "#undef OWN\n";
  for (const std::string_view line : pieces(text, '\n')) {
    std::string_view name = defined_by(line);
    if (!name.empty()) before += fmt::format("#define {0} {0}_{1}\n", name, position);
    if (line.starts_with("#define ")) name = word_before(line.substr(8), " (");
    if (!name.empty()) after += fmt::format("#undef {}\n", name);
  }
  return before + text + after;
}

}  // namespace

std::string joint_source(std::span<const KernelVariant> variants) {
  std::string source = std::string(pieces(variants[0].defines, '\n')[0]) + '\n';
  for (const std::string_view flag : {"USES_INT64", "USES_FLOAT64"}) {
    const std::string line = fmt::format("#define {} 1\n", flag);
    const auto has_line = [&](const KernelVariant& variant) {
      return variant.defines.find(line) != std::string::npos;
    };
    if (std::ranges::any_of(variants, has_line)) source += line;
  }
  source += expanded(opencl_c, shared_file);
  for (std::size_t position = 0; const KernelVariant& variant : variants) {
    source += enclosed(variant.defines + expanded(opencl_c, variant.name + ".cl", shared_file), position++);
  }
  return source;
}

std::string joint_name(const KernelVariant& variant, std::size_t position) {
  return fmt::format("{}_{}", variant.name, position);
}

}  // namespace anygpu::detail::opencl

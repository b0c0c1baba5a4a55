// OpenCL C has no namespaces, so the preprocessor keeps the variants of a program apart. Each variant's
// macros are undefined after its text, and OWN() numbers its types and functions. kernels/common.h gives the
// rules that kernel files follow for this.
#include "joint_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/kernel_source.hpp"

namespace anygpu::detail::opencl {
namespace {

/// It is long and much the same for all variants, so a program holds it once.
constexpr std::string_view shared_file = "scalar.h";

/// The settings that the shared file reads. It has the optional types if any variant uses them.
std::vector<Macro> shared_settings(std::span<const KernelVariant> variants) {
  std::vector<Macro> settings{*std::ranges::find(variants[0].settings, "LANES", &Macro::name)};
  for (const char* flag : {"USES_FLOAT16", "USES_INT64", "USES_FLOAT64"}) {
    const bool is_set = std::ranges::any_of(variants, [&](const KernelVariant& variant) {
      return std::ranges::count(variant.settings, Macro{flag, "1"}) > 0;
    });
    settings.push_back({flag, is_set ? "1" : "0"});
  }
  return settings;
}

/// The text, with these macros defined for it alone.
std::string with_macros(std::span<const Macro> macros, const std::string& text) {
  std::string source = defines_of(macros) + text;
  for (const Macro& macro : macros) source += fmt::format("#undef {}\n", macro.name);
  return source;
}

}  // namespace

std::string joint_source(std::span<const KernelVariant> variants) {
  std::string source = with_macros(shared_settings(variants), expanded(opencl_c, shared_file));
  for (std::size_t position = 0; const KernelVariant& variant : variants) {
    std::vector<Macro> macros{{"OWN", fmt::format("name##_{}", position++), "(name)"}};
    macros.insert(macros.end(), variant.settings.begin(), variant.settings.end());
    macros.insert(macros.end(), variant.code.begin(), variant.code.end());
    source +=
        with_macros(macros, expanded(opencl_c, variant.name + std::string(opencl_c.extension), shared_file));
  }
  return source;
}

std::string joint_name(const KernelVariant& variant, std::size_t position) {
  return fmt::format("{}_{}", variant.name, position);
}

}  // namespace anygpu::detail::opencl

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "device/command.hpp"

namespace anygpu::detail {

struct EmbeddedFile {
  std::string_view path;  ///< Such as "kernels/gemm.cl".
  std::string_view text;
};

/// Defined in a file that the build generates.
std::span<const EmbeddedFile> embedded_files();

struct Language {
  std::string_view folder;
  std::string_view extension;
  std::string_view first_line;
};

inline constexpr Language opencl_c{"kernels", ".cl", "#define OWN(name) name\n"};
inline constexpr Language glsl{"shaders", ".comp", "#version 450\n"};

/// A file with its includes expanded, but for the `omitted` one.
std::string expanded(const Language& language, std::string_view file, std::string_view omitted = {});

/// A `#define` line for each macro.
std::string defines_of(std::span<const Macro> macros);
std::string defines_of(const KernelVariant& variant);

/// The variant's defines, then its file with the includes expanded.
std::string kernel_source(const KernelVariant& variant, const Language& language);

}  // namespace anygpu::detail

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

/// The variant's defines, then its file with the includes expanded.
std::string kernel_source(const KernelVariant& variant, std::string_view folder, std::string_view extension);

}  // namespace anygpu::detail

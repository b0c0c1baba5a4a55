#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/function.hpp"

namespace anygpu::detail {

class Buffer;

/// Kernels may read this far past an array's end, so that they can always load whole vectors and panels.
inline constexpr std::size_t read_slack = 256;

/// No device asks for a coarser alignment of a binding.
inline constexpr Index array_alignment = 256;

/// The unit in which a device shares the host's memory. Where pages are larger, its driver asks for more.
inline constexpr std::size_t least_page = 4096;

/// What an array takes of a buffer.
constexpr std::size_t padded_bytes(std::size_t bytes) {
  return round_up(static_cast<Index>(bytes + read_slack), array_alignment);
}

/// A preprocessor macro that is defined before a kernel's text.
struct Macro {
  std::string name;
  std::string body;
  std::string parameters;  ///< With their parentheses, if it has any.

  auto operator<=>(const Macro&) const = default;
};

/// A kernel file and the macros that it is compiled with.
struct KernelVariant {
  std::string name;             ///< The file's stem under kernels/ or shaders/.
  std::vector<Macro> settings;  ///< Each is one number or word, such as a tile's height. Profiles show them.
  std::vector<Macro> code;      ///< Generated text: the parameters, the operands and the epilogue.

  auto operator<=>(const KernelVariant&) const = default;
};

struct BufferRange {
  Buffer* buffer;
  std::size_t offset;  ///< In bytes.
};

struct Launch {
  /// The part of an array that an operand spans. The operand's offset parameter counts from its start.
  struct Binding {
    std::size_t first_byte;
    std::size_t bytes;
    std::size_t offset_param;
    DataType form;
    int texel_lanes;  ///< 1 or 4 elements in each texel, or 0 for a plain buffer.
    bool is_written;
  };

  KernelVariant kernel;
  std::vector<Binding> bindings;
  std::vector<std::int32_t> params;  ///< The last three are where its groups start in the kernel's grid.
  std::uint32_t group_size = 1;
  std::array<std::uint32_t, 3> groups{1, 1, 1};
  bool needs_full_subgroups = false;
};

/// An Instruction is for a device that takes primitives, or for its library. Its operands are its reads, then
/// its output, and then the same of each companion.
using Work = std::variant<Launch, Instruction>;

struct Command {
  const Work* work;
  std::vector<BufferRange> ranges;  ///< One for each operand.
  std::string label;                ///< For vendors' tools.
};

}  // namespace anygpu::detail

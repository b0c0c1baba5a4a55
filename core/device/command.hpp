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

/// What an array takes of a buffer. The alignment suits every device's vector loads.
constexpr std::size_t padded_bytes(std::size_t bytes) {
  return round_up(static_cast<Index>(bytes + read_slack), 256);
}

/// A file stem under kernels/ or shaders/, and the lines to put before that file's text.
struct KernelVariant {
  std::string name;
  std::string defines;

  auto operator<=>(const KernelVariant&) const = default;
};

struct BufferRange {
  Buffer* buffer;
  std::size_t offset;  ///< In bytes.
};

struct Launch {
  /// A whole buffer is bound, and a parameter says where in it the operand starts.
  struct Binding {
    std::size_t offset_param;
    std::size_t element_size;
    int texel_lanes;  ///< 1 or 4 floats in each texel, or 0 for a plain buffer.
  };

  KernelVariant kernel;
  std::vector<Binding> bindings;
  std::vector<std::int32_t> params;
  std::uint32_t group_size = 1;
  std::array<std::uint32_t, 2> groups{1, 1};

  /// The parameters, once each binding's place is known.
  std::vector<std::int32_t> params_at(std::span<const BufferRange> ranges) const {
    std::vector<std::int32_t> placed = params;
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      placed[bindings[i].offset_param] +=
          static_cast<std::int32_t>(ranges[i].offset / bindings[i].element_size);
    }
    return placed;
  }
};

/// An Instruction is for a device that takes primitives. Its operands are its reads, then its output.
using Work = std::variant<Launch, Instruction>;

struct Command {
  const Work* work;
  std::vector<BufferRange> ranges;  ///< One for each operand.
};

}  // namespace anygpu::detail

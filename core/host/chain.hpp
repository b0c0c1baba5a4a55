#pragma once

#include <array>
#include <span>

#include "host/block.hpp"

// Most of an epilogue is chains, in which each term takes the one before it. A chain runs in registers, on a
// few vectors at a time.
namespace anygpu::detail::host {

/// A block is quickest if it has a multiple of this many rows.
inline constexpr Index chain_vectors = 6;

struct Link {
  Fn fn;
  DataType argument;            ///< float32 or int32: the type of the value that it is handed.
  bool is_reversed = false;     ///< That value is the second argument.
  std::array<int, 2> others{};  ///< The positions of its other arguments among the blocks.
  bool has_literals = false;    ///< They are the same for every element.
};

struct ChainRun {
  Block source;
  std::span<const Link> links;
  const Block* blocks;
  Block result;  ///< Only its own columns are written.
  DataType form;
  Index rows;
  Index columns;
};

struct Chains {
  bool (*can_link)(Fn, DataType result, DataType argument);
  /// Whether a chain of this type can end in this form.
  bool (*can_store)(DataType type, DataType form);
  void (*run)(const ChainRun&);
};

const Chains& chains();

}  // namespace anygpu::detail::host

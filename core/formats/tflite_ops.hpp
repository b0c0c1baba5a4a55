#pragma once

#include "formats/flat_table.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

/// How one of TFLite's builtins becomes a node.
struct Builtin {
  /// What it does with quantised tensors.
  enum Codes : std::uint8_t { refuses, moves, computes };

  std::string_view name;
  std::string_view kind;
  Codes codes;
  /// The fields of its options in slot order, as "attribute:form", then fixed attributes as
  /// "attribute=value". A form is b (byte), i (int32), f (float) or I (int32 vector), with "=1" for that
  /// default. "-" skips a slot.
  std::string_view attributes = {};
  /// For each of the node's inputs, which of the builtin's it is, from 'a'. Empty: all, in order.
  std::string_view order = {};
};

/// Throws UnsupportedError, with the op's name, if it is custom or has no row.
const Builtin& find_builtin(const FlatTable& operator_code);

Attributes read_options(const Builtin& builtin, const FlatTable& options);

}  // namespace anygpu::detail

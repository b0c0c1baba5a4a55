#pragma once

#include <array>
#include <span>

#include "formats/flat_table.hpp"
#include "formats/tflite_schema.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

/// One attribute of a builtin's node: a field of the builtin's options, or a value that never changes.
struct BuiltinAttribute {
  enum Source : std::uint8_t {
    byte_field,
    int_field,
    long_field,
    float_field,
    ints_field,
    longs_field,
    floats_field,
    fixed_int,
    fixed_float,
    fixed_text
  };

  const char* name = nullptr;  ///< Null in the unused places of a row.
  Source source = fixed_int;
  Slot slot;
  std::int32_t integer = 0;  ///< The fixed value, or the field's default.
  float real = 0;
  const char* text = nullptr;
};

using BuiltinAttributes = std::array<BuiltinAttribute, 8>;

/// How one of TFLite's builtins becomes a node.
struct Builtin {
  /// What it does with quantised tensors: it refuses them, moves their values as plain integers, or computes
  /// with their scales and zero points.
  enum Quantized : std::uint8_t { refuses, moves, computes };

  tflite::BuiltinOperator code;
  std::string_view kind;
  Quantized quantized;
  BuiltinAttributes attributes = {};
  /// For each of the node's inputs, its position among the builtin's. If empty, the node takes all in order.
  std::span<const int> input_order = {};
};

/// The code of an OperatorCode table. One that is newer than the schema counts as CUSTOM.
tflite::BuiltinOperator builtin_of(const FlatTable& operator_code);

/// The row for an OperatorCode table. Null for a custom op and for a builtin that has none.
const Builtin* find_builtin(const FlatTable& operator_code);

/// The name of the builtin or the custom op that an OperatorCode table stands for.
std::string operator_name(const FlatTable& operator_code);

Attributes read_options(const Builtin& builtin, const FlatTable& options);

}  // namespace anygpu::detail

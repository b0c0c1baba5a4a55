#pragma once

#include <array>
#include <cstdint>

#include "anygpu/types/tensor.hpp"

namespace anygpu::op {

/// a, b: arithmetic with every parameter spelled out, as in the BinaryArithmeticOpParam of Samsung ONE's
/// cker. uint8, int8 and int16 have add, sub and mul. int32 and int64 have div too, and floats also pow. Each
/// field defaults to 0, so a range that is left unset forces every result to 0.
struct BinaryArithmetic {
  enum Function : std::uint8_t { add, sub, mul, div, pow };
  enum Activation : std::uint8_t { none, relu, relu1, relu6 };
  enum Broadcast : std::uint8_t { not_computed, same_shapes, first_input_fast, second_input_fast, generic };

  /// Fills in every field for these operands. `output` is ignored unless they are quantised.
  /// Throws ModelError if they do not fit each other.
  ANYGPU_API static BinaryArithmetic derive(Function function, const TensorType& a, const TensorType& b,
                                            const Quantization& output = {}, Activation activation = none);

  Function function = add;

  std::int32_t input1_offset = 0;  ///< The zero point, negated.
  std::int32_t input2_offset = 0;
  std::int32_t output_offset = 0;  ///< The zero point itself.
  /// These five are for add and sub. Each pair stands for multiplier * 2^(shift - 31).
  std::int32_t left_shift = 0;
  std::int32_t input1_multiplier = 0;
  std::int32_t input1_shift = 0;
  std::int32_t input2_multiplier = 0;
  std::int32_t input2_shift = 0;
  std::int32_t output_multiplier = 0;
  std::int32_t output_shift = 0;
  bool single_rounding = false;

  std::int32_t quantized_activation_min = 0;  ///< This pair is for plain int32 too.
  std::int32_t quantized_activation_max = 0;
  float float_activation_min = 0;
  float float_activation_max = 0;
  std::int64_t int64_activation_min = 0;
  std::int64_t int64_activation_max = 0;

  /// If stated, they must be those of the operands' shapes. In the two fast categories the result is
  /// [y0, y1, y2, y3, y4], and the input that is named repeats along y3 and the other along y1.
  Broadcast broadcast_category = not_computed;
  std::array<std::int64_t, 5> broadcast_shape{};

  bool operator==(const BinaryArithmetic&) const = default;
};

}  // namespace anygpu::op

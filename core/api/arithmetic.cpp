#include "anygpu/arithmetic.hpp"

#include "api/access.hpp"
#include "base/fail.hpp"
#include "lower/armnn/binary_arithmetic.hpp"

namespace anygpu {

op::BinaryArithmetic op::BinaryArithmetic::derive(Function function, const TensorType& a, const TensorType& b,
                                                  const Quantization& output, Activation activation) {
  using namespace detail;
  const std::array<Encoding, 3> encodings{
      {{a.type, a.quantization},
       {b.type, b.quantization},
       {a.type, a.quantization.scales.empty() ? Quantization{} : output}}};
  if (a.type != b.type)
    fail<ModelError>("the operands must have one type, but are {} and {}", name_of(a.type), name_of(b.type));
  const bool needs_scales = size_of(a.type) <= 2 && !is_float(a.type);
  for (const Encoding& encoding : encodings) {
    check_quantization(encoding);
    if (encoding.is_quantized() == needs_scales) continue;
    if (needs_scales)
      fail<ModelError>("{} arithmetic needs a scale for each operand and for the result", name_of(a.type));
    fail<ModelError>("{} operands cannot have scales; only uint8, int8 and int16 can", name_of(a.type));
  }
  BinaryArithmetic how =
      derive_arithmetic(function, encodings[0], encodings[1], encodings[2], static_cast<Clamp>(activation));
  classify_broadcast(how, a.shape, b.shape);
  return how;
}

Op op::to_op(const BinaryArithmetic& descriptor) {
  return detail::Access::op({.kind = "cker.BinaryArithmetic",
                             .attributes = detail::attributes_of(descriptor),
                             .single_rounding = descriptor.single_rounding});
}

}  // namespace anygpu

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
  for (const Encoding& encoding : encodings) {
    check_quantization(encoding);
    if (encoding.type == a.type && encoding.is_quantized() == (size_of(a.type) <= 2 && !is_float(a.type)))
      continue;
    fail<ModelError>(
        "expected operands of one type, with scales for them and the result if it is uint8, int8 or int16, "
        "found {} and {}",
        name_of(a.type), name_of(b.type));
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

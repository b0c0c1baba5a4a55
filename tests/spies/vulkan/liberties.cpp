// The errors added here stop short of Vulkan's bounds, to leave room for lavapipe's own.
#include "liberties.hpp"

#include <glslang/SPIRV/GLSL.std.450.h>

#include <bit>
#include <cstring>
#include <set>
#include <utility>

namespace spy {
namespace {

constexpr Id unchanged = 0;

/// Emits arithmetic on one type of float, scalar or vector.
class Floats {
 public:
  Floats(Module& module, Id type) : module_(module), type_(type), scalar_(type) {
    if (const Instruction& vector = module.definition(type); vector.op == spv::OpTypeVector) {
      scalar_ = vector.operands[0];
      lanes_ = vector.operands[1];
    }
  }

  /// Zero if the type is not a float after all.
  uint32_t width() const {
    const Instruction& scalar = module_.definition(scalar_);
    return scalar.op == spv::OpTypeFloat ? scalar.operands[0] : 0;
  }

  Id number(double value) {
    if (width() == 32) return splat(scalar_, {std::bit_cast<uint32_t>(static_cast<float>(value))});
    const auto bits = std::bit_cast<uint64_t>(value);
    return splat(scalar_, {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)});
  }
  Id integer(uint32_t value) { return splat(uint_type(), {value}); }

  Id real(spv::Op op, const Words& operands) { return module_.compute(op, type_, operands); }
  Id whole(spv::Op op, const Words& operands) { return module_.compute(op, widened(uint_type()), operands); }
  Id test(spv::Op op, const Words& operands) {
    return module_.compute(op, widened(module_.declare(spv::OpTypeBool, 0, {})), operands);
  }

  Id quotient(Id a, Id b) { return real(spv::OpFMul, {a, real(spv::OpFDiv, {number(1), b})}); }

  /// Spelled out, because lavapipe turns 0 - x back into -x.
  Id subtracted_from_zero(Id x) {
    return real(spv::OpSelect,
                {test(spv::OpFOrdEqual, {x, number(0)}), number(0), real(spv::OpFNegate, {x})});
  }

  // The rest is for float32.

  Id lowered(Id value, Id ulps) {
    const Id bits = whole(spv::OpISub, {whole(spv::OpBitcast, {value}), ulps});
    return if_ordinary(value, real(spv::OpBitcast, {bits}));
  }

  Id shifted(Id value, double error) { return if_ordinary(value, real(spv::OpFAdd, {value, number(error)})); }

  Id truncated_to_half(Id value) {
    const Id bits = whole(spv::OpBitwiseAnd, {whole(spv::OpBitcast, {value}), integer(~0U << 13)});
    return if_ordinary(value, real(spv::OpBitcast, {bits}));
  }

 private:
  /// Leaves zeros, infinities and NaN alone, and numbers so small that an error would make them subnormal.
  Id if_ordinary(Id value, Id changed) {
    constexpr uint32_t least = 0x01000000, infinity = 0x7f800000;
    const Id size = whole(spv::OpBitwiseAnd, {whole(spv::OpBitcast, {value}), integer(0x7fffffff)});
    const Id is_ordinary =
        test(spv::OpULessThan, {whole(spv::OpISub, {size, integer(least)}), integer(infinity - least)});
    return real(spv::OpSelect, {is_ordinary, changed, value});
  }

  Id uint_type() { return module_.declare(spv::OpTypeInt, 0, {32, 0}); }
  Id widened(Id scalar) {
    return lanes_ == 1 ? scalar : module_.declare(spv::OpTypeVector, 0, {scalar, lanes_});
  }

  Id splat(Id scalar, const Words& bits) {
    const Id lane = module_.declare(spv::OpConstant, scalar, bits);
    return lanes_ == 1 ? lane
                       : module_.declare(spv::OpConstantComposite, widened(scalar), Words(lanes_, lane));
  }

  Module& module_;
  Id type_, scalar_;
  uint32_t lanes_ = 1;
};

/// Emits the functions of GLSL.std.450 for float32, with their errors.
class LooseFunctions {
 public:
  LooseFunctions(Floats& floats, Id library) : floats_(floats), library_(library) {}

  Id call(uint32_t function, const Words& arguments) {
    const Id x = arguments[0];
    switch (function) {
      // It inherits from 1 / inversesqrt(x), which has 2 ULP before the division.
      case GLSLstd450Sqrt: return floats_.lowered(own(function, {x}), floats_.integer(2));
      case GLSLstd450Exp:
      case GLSLstd450Exp2: return exponential(function, x);
      case GLSLstd450Log:
      case GLSLstd450Log2: return logarithm(function, x);
      case GLSLstd450Sin:
      case GLSLstd450Cos: return floats_.shifted(own(function, {x}), 0.99 * 0x1p-11);
      case GLSLstd450Atan:
      case GLSLstd450Atan2:
        return floats_.lowered(own(function, arguments), floats_.integer(3700));  // Of 4,096.
      case GLSLstd450Pow:
        return exponential(GLSLstd450Exp2,
                           floats_.real(spv::OpFMul, {arguments[1], logarithm(GLSLstd450Log2, x)}));
      case GLSLstd450Tanh: return tangent(x);
      default: return unchanged;
    }
  }

 private:
  Id own(uint32_t function, Words arguments) {
    arguments.insert(arguments.begin(), {library_, function});
    return floats_.real(spv::OpExtInst, arguments);
  }

  /// The bound is 3 + 2 |x| ULP.
  Id exponential(uint32_t function, Id x) {
    const auto [least, slope] = function == GLSLstd450Exp2 ? std::pair(1.0, 2.0) : std::pair(1.6, 0.75);
    const Id growth = floats_.real(spv::OpFMul, {own(GLSLstd450FAbs, {x}), floats_.number(slope)});
    const Id ulps = floats_.real(spv::OpFAdd, {growth, floats_.number(least)});
    return floats_.lowered(own(function, {x}), floats_.whole(spv::OpConvertFToU, {ulps}));
  }

  /// The bound is 2^-21 between 0.5 and 2, and 3 ULP elsewhere.
  Id logarithm(uint32_t function, Id x) {
    const Id value = own(function, {x});
    const Id distance = own(GLSLstd450FAbs, {floats_.real(spv::OpFSub, {x, floats_.number(1.25)})});
    const Id is_near_one = floats_.test(spv::OpFOrdLessThan, {distance, floats_.number(0.75)});
    return floats_.real(spv::OpSelect, {is_near_one, floats_.shifted(value, 0.6 * 0x1p-21),
                                        floats_.lowered(value, floats_.integer(1))});
  }

  /// It inherits from sinh(x) / cosh(x), and so is NaN where those overflow.
  Id tangent(Id x) {
    const Id rising = exponential(GLSLstd450Exp, x);
    const Id falling = exponential(GLSLstd450Exp, floats_.real(spv::OpFNegate, {x}));
    return floats_.quotient(floats_.real(spv::OpFSub, {rising, falling}),
                            floats_.real(spv::OpFAdd, {rising, falling}));
  }

  Floats& floats_;
  Id library_;
};

/// Each function emits what replaces an instruction and returns its value, or returns `unchanged`.
class Rewriter {
 public:
  explicit Rewriter(Module& module) : module_(module) {
    for (const auto& [op, type, result, operands] : module.preamble) {
      if (op == spv::OpExecutionMode && operands[1] == spv::ExecutionModeSignedZeroInfNanPreserve)
        preserved_widths_.insert(operands[2]);
      if (op == spv::OpExtInstImport &&
          std::strcmp(reinterpret_cast<const char*>(operands.data()), "GLSL.std.450") == 0)
        library_ = result;
    }
  }

  Id replace(const Instruction& instruction) {
    const Words& operands = instruction.operands;
    switch (instruction.op) {
      case spv::OpExtInst: return operands[0] == library_ ? replace_function(instruction) : unchanged;
      case spv::OpFDiv: {
        Floats floats(module_, instruction.type);
        return floats.width() >= 32 ? floats.quotient(operands[0], operands[1]) : unchanged;
      }
      case spv::OpFNegate: {
        Floats floats(module_, instruction.type);
        return ignores_specials(floats) ? floats.subtracted_from_zero(operands[0]) : unchanged;
      }
      case spv::OpIsNan:
      case spv::OpIsInf:
        if (!ignores_specials(floats_like(operands[0]))) return unchanged;
        return module_.declare(spv::OpConstantNull, instruction.type, {});
      default: return replace_comparison(instruction);
    }
  }

 private:
  Floats floats_like(Id value) { return {module_, module_.definition(value).type}; }

  bool ignores_specials(const Floats& floats) const {
    return floats.width() >= 32 && !preserved_widths_.contains(floats.width());
  }

  /// Without NaN, a < b is !(a >= b). SPIR-V numbers each ordered comparison next to its unordered twin.
  Id replace_comparison(const Instruction& instruction) {
    if (instruction.op < spv::OpFOrdEqual || instruction.op > spv::OpFUnordGreaterThanEqual ||
        !ignores_specials(floats_like(instruction.operands[0])))
      return unchanged;
    return module_.compute(static_cast<spv::Op>(instruction.op ^ 1U), instruction.type, instruction.operands);
  }

  Id replace_function(const Instruction& instruction) {
    const uint32_t function = instruction.operands[1];
    const Words arguments(instruction.operands.begin() + 2, instruction.operands.end());
    Floats floats = floats_like(arguments[0]);
    if (function == GLSLstd450Fma)
      return floats.real(spv::OpFAdd, {floats.real(spv::OpFMul, {arguments[0], arguments[1]}), arguments[2]});
    if (function == GLSLstd450PackHalf2x16) {
      return module_.compute(spv::OpExtInst, instruction.type,
                             {library_, function, floats.truncated_to_half(arguments[0])});
    }
    return floats.width() == 32 ? LooseFunctions(floats, library_).call(function, arguments) : unchanged;
  }

  Module& module_;
  std::set<uint32_t> preserved_widths_;
  Id library_ = 0;
};

}  // namespace

void take_liberties(Module& module) {
  Rewriter rewriter(module);
  for (const Instruction& instruction : std::exchange(module.code, {})) {
    const Id value = rewriter.replace(instruction);
    module.code.push_back(
        value == unchanged ? instruction
                           : Instruction{spv::OpCopyObject, instruction.type, instruction.result, {value}});
  }
}

}  // namespace spy

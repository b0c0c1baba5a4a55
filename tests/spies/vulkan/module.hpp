#pragma once

#define SPV_ENABLE_UTILITY_CODE
#include <cstdint>
#include <glslang/SPIRV/spirv.hpp>
#include <map>
#include <span>
#include <vector>

namespace spy {

using Id = uint32_t;
using Words = std::vector<uint32_t>;

struct Instruction {
  spv::Op op;
  Id type, result;  // Zero if it has none.
  Words operands;
};

/// A SPIR-V module, in the three parts that a rewrite adds to.
class Module {
 public:
  explicit Module(std::span<const uint32_t> words);
  Words words() const;

  const Instruction& definition(Id id) const { return definitions_.at(id); }

  /// Finds a type or a constant, or adds it.
  Id declare(spv::Op op, Id type, const Words& operands);

  /// Appends an instruction to the code, and forbids the compiler to simplify it.
  Id compute(spv::Op op, Id type, const Words& operands);

  std::vector<Instruction> preamble;  // Up to the last decoration.
  std::vector<Instruction> globals;   // Types, constants and variables.
  std::vector<Instruction> code;

 private:
  Id define(std::vector<Instruction>& part, spv::Op op, Id type, const Words& operands);

  Words header_;
  std::map<Id, Instruction> definitions_;
};

}  // namespace spy

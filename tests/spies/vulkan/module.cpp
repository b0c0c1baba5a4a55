#include "module.hpp"

namespace spy {
namespace {

constexpr size_t header_words = 5;
constexpr size_t id_bound_word = 3;

Instruction decoded(std::span<const uint32_t> words) {
  Instruction instruction{static_cast<spv::Op>(words[0] & spv::OpCodeMask)};
  bool has_result = false, has_type = false;
  spv::HasResultAndType(instruction.op, &has_result, &has_type);
  auto next = words.begin() + 1;
  if (has_type) instruction.type = *next++;
  if (has_result) instruction.result = *next++;
  instruction.operands.assign(next, words.end());
  return instruction;
}

void encode(const Instruction& instruction, Words& words) {
  const size_t start = words.size();
  words.push_back(instruction.op);
  if (instruction.type) words.push_back(instruction.type);
  if (instruction.result) words.push_back(instruction.result);
  words.insert(words.end(), instruction.operands.begin(), instruction.operands.end());
  words[start] |= (words.size() - start) << spv::WordCountShift;
}

}  // namespace

Module::Module(std::span<const uint32_t> words) : header_(words.begin(), words.begin() + header_words) {
  std::vector<Instruction>* part = &preamble;
  for (size_t at = header_words; at < words.size(); at += words[at] >> spv::WordCountShift) {
    const Instruction instruction = decoded(words.subspan(at, words[at] >> spv::WordCountShift));
    if (instruction.op >= spv::OpTypeVoid && instruction.op <= spv::OpTypeForwardPointer) part = &globals;
    if (instruction.op == spv::OpFunction) part = &code;
    if (instruction.result) definitions_[instruction.result] = instruction;
    part->push_back(instruction);
  }
}

Words Module::words() const {
  Words words = header_;
  for (const auto* part : {&preamble, &globals, &code}) {
    for (const Instruction& instruction : *part) encode(instruction, words);
  }
  return words;
}

Id Module::declare(spv::Op op, Id type, const Words& operands) {
  for (const Instruction& global : globals) {
    if (global.op == op && global.type == type && global.operands == operands) return global.result;
  }
  return define(globals, op, type, operands);
}

Id Module::compute(spv::Op op, Id type, const Words& operands) {
  const Id result = define(code, op, type, operands);
  if (op >= spv::OpFNegate && op <= spv::OpFDiv)
    preamble.push_back({spv::OpDecorate, 0, 0, {result, spv::DecorationNoContraction}});
  return result;
}

Id Module::define(std::vector<Instruction>& part, spv::Op op, Id type, const Words& operands) {
  const Id result = header_[id_bound_word]++;
  part.push_back(definitions_[result] = {op, type, result, operands});
  return result;
}

}  // namespace spy

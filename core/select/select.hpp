#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/command.hpp"
#include "select/tuning.hpp"
#include "select/workload.hpp"

namespace anygpu::detail {

/// A command before memory is planned.
struct Step {
  Work work;
  std::vector<StorageId> storages;  ///< One for each operand.
  std::optional<StorageId> fault;   ///< The operand that is the program's IndexFault.
  Workload workload;
};

/// An instruction in the forms that kernels take. How its arrays are stored may still change.
struct Legalized {
  const Instruction* whole;
  const Target* target;  ///< The device's, with the tuning that `tune` chose for this instruction if any.
  std::vector<Instruction> parts;
};

/// Scratch arrays and packed weights are added to `function`.
Legalized legal_form(const Instruction& instruction, Function& function, const Target& target);

/// Throws UnsupportedError with the reason if the target cannot run it.
std::vector<Step> steps_for(const Legalized& legalized, const Function& function);

/// Both of the above, for an instruction on its own.
std::vector<Step> select(const Instruction& instruction, Function& function, const Target& target);

/// The support query. It is a dry run of `select`, so the two cannot disagree.
std::optional<std::string> refusal(const Instruction& instruction, Function& function, const Target& target);

/// The kernel launch for an instruction that `legalize` returned.
Step launch_for(const Instruction& instruction, const Function& function, const Target& target);

}  // namespace anygpu::detail

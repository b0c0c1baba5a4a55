#include "conform/cases.hpp"

#include <fmt/format.h>

namespace anygpu::detail::conform {
namespace {

std::vector<std::pair<std::string, Target>> targets_for(const Capabilities& own) {
  std::vector<std::pair<std::string, Target>> targets{{"own", {own}}};
  if (own.takes_primitives) return targets;
  const auto add = [&](const char* name, Processor processor, int lanes) {
    Capabilities other = own;
    other.processor = processor;
    other.vector_lanes = lanes;
    other.vector_registers = lanes == 16 ? 32 : 16;
    // Few groups on an axis, so that small cases spread over two.
    other.max_groups_per_axis = 3000;
    if (processor != own.processor || lanes != own.vector_lanes) targets.push_back({name, {other}});
  };
  add("mali", Processor::mali, 4);
  add("adreno", Processor::adreno, 4);
  add("desktop", Processor::other_gpu, 4);
  if (own.has_pointers) {
    add("cpu8", Processor::cpu, 8);
    add("cpu16", Processor::cpu, 16);
  }
  return targets;
}

Case case_of(std::string name, const Spec& spec, Arrangement arrangement, const Target& target) {
  return {std::move(name), [=](const BackendPtr& backend, const Trial& trial) {
            Fixture fixture(arrangement, trial.seed);
            const Instruction instruction = spec.make(fixture);
            for (const View& view : instruction.reads())
              trial.keep(fmt::format("array_{}", view.storage), fixture.array(view.storage));
            return check_instruction(instruction, fixture, *backend, target, spec.tolerance);
          }};
}

}  // namespace

std::vector<Case> kernel_cases(const Capabilities& capabilities) {
  constexpr std::pair<const char*, Arrangement> arrangements[] = {
      {"dense", Arrangement::dense}, {"padded", Arrangement::padded}, {"scattered", Arrangement::scattered}};
  std::vector<Case> cases;
  for (const auto& [tuning, target] : targets_for(capabilities)) {
    for (const Spec& spec : primitive_specs()) {
      for (const auto& [layout, arrangement] : arrangements) {
        cases.push_back(
            case_of(fmt::format("kernel/{}/{}/{}", tuning, spec.name, layout), spec, arrangement, target));
      }
    }
  }
  Capabilities small = capabilities;
  small.max_binding_bytes = 8192;
  for (const Spec& spec : oversized_specs()) {
    if (!small.takes_primitives)
      cases.push_back(case_of("split/" + spec.name, spec, Arrangement::dense, {small}));
  }
  for (const Spec& spec : scalar_specs()) {
    cases.push_back(case_of("scalar/" + spec.name, spec, Arrangement::dense, {capabilities}));
  }
  return cases;
}

}  // namespace anygpu::detail::conform

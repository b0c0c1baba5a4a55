#include "conform/cases.hpp"

#include <fmt/format.h>

namespace anygpu::detail::conform {
namespace {

constexpr std::pair<const char*, Arrangement> arrangements[] = {
    {"dense", Arrangement::dense}, {"padded", Arrangement::padded}, {"scattered", Arrangement::scattered}};

std::vector<std::pair<std::string, Target>> targets_for(const Capabilities& own) {
  std::vector<std::pair<std::string, Target>> targets{{"own", {own}}};
  if (own.takes_primitives) return targets;
  const auto add = [&](const char* name, Processor processor, int lanes) {
    Capabilities other = own;
    other.processor = processor;
    other.vector_lanes = lanes;
    other.vector_registers = lanes == 16 ? 32 : 16;
    // Few groups on an axis, so that small cases take several launches.
    other.max_groups_per_axis = 3000;
    if (processor == own.processor && lanes == own.vector_lanes) return;
    Tuning& tuning = targets.emplace_back(name, Target{other}).second.tuning;
    // So that small cases also reach whole tiles and both sizes of block. On Adreno they are cut fine.
    if (processor == Processor::adreno) return;
    tuning.items_to_fill_device = std::min<Index>(tuning.items_to_fill_device, 256);
    tuning.least_blocks = 0;
  };
  add("mali", Processor::mali, 4);
  add("adreno", Processor::adreno, 4);
  add("desktop", Processor::desktop_gpu, 4);
  if (own.has_pointers) {
    add("cpu8", Processor::cpu, 8);
    add("cpu16", Processor::cpu, 16);
  }
  return targets;
}

Case case_of(std::string name, const Spec& spec, Arrangement arrangement, const Target& target) {
  return {std::move(name), [=](const BackendPtr& backend, const Trial& trial) {
            Fixture fixture(arrangement, trial.seed, target.tuning.f16_storage);
            const Instruction instruction = spec.make(fixture);
            for (const View& view : instruction.reads())
              trial.keep(fmt::format("array_{}", view.storage), fixture.array(view.storage));
            return check_instruction(instruction, fixture, *backend, target, spec.tolerance);
          }};
}

void add_dense(std::vector<Case>& cases, const std::string& prefix, const std::vector<Spec>& specs,
               const Target& target) {
  for (const Spec& spec : specs)
    cases.push_back(case_of(prefix + spec.name, spec, Arrangement::dense, target));
}

void add_arranged(std::vector<Case>& cases, const std::string& prefix, const std::vector<Spec>& specs,
                  const Target& target) {
  for (const Spec& spec : specs) {
    for (const auto& [layout, arrangement] : arrangements)
      cases.push_back(case_of(fmt::format("{}/{}/{}", prefix, spec.name, layout), spec, arrangement, target));
  }
}

/// The more blocks a device wants, the smaller they are.
void add_matrix_cases(std::vector<Case>& cases, const Capabilities& capabilities) {
  for (const Index blocks : {1, 4, 16, 1024}) {
    Target target{capabilities};
    target.tuning.least_blocks = blocks;
    set_precision(target.tuning, "f16-math", capabilities);
    target.tuning.f16_math = target.tuning.matrix_cores = true;
    add_dense(cases, fmt::format("matrices/{}/", blocks), matrix_specs(), target);
    add_dense(cases, fmt::format("matrices/{}/", blocks), narrow_matrix_specs(), target);
  }
}

/// What only a device with kernels has.
void add_launch_cases(std::vector<Case>& cases, const Capabilities& capabilities) {
  for (auto [tuning, target] : targets_for(capabilities)) {
    if (tuning.starts_with("cpu")) continue;
    target.tuning.f16_storage = true;
    add_dense(cases, fmt::format("halves/{}/", tuning), f16_specs(), target);
    set_precision(target.tuning, "f16-math", target.capabilities);
    target.tuning.matrix_cores = false;
    if (target.tuning.f16_math)
      add_dense(cases, fmt::format("f16-math/{}/", tuning), f16_math_specs(), target);
  }
  if (capabilities.has_matrix_cores()) add_matrix_cases(cases, capabilities);
  Capabilities small = capabilities;
  small.max_binding_bytes = 8192;
  add_dense(cases, "split/", oversized_specs(), {small});
  Target four_bindings{capabilities};
  four_bindings.capabilities.max_bindings = 4;
  four_bindings.tuning.most_stored_scores = 0;
  add_dense(cases, "split/four_bindings/", attention_specs(), four_bindings);
  Target impatient{capabilities};
  impatient.tuning.max_submission_cost = 2e4;
  add_dense(cases, "pieces/", oversized_specs(), impatient);
  for (int level = 0; const Tuning& tuning : simpler_tunings(capabilities)) {
    for (const Candidate::Work work : {Candidate::gemm, Candidate::depthwise})
      add_dense(cases, fmt::format("plainer/{}/", level + 1), variant_specs(work), {capabilities, tuning});
    ++level;
  }
}

void add_narrow_cases(std::vector<Case>& cases, const Capabilities& capabilities) {
  for (const auto& [tuning, target] : targets_for(capabilities)) {
    add_arranged(cases, "form/" + tuning, form_specs(), target);
    add_arranged(cases, "bytes/" + tuning, byte_specs(), target);
    add_arranged(cases, "blocked/" + tuning, blocked_specs(), target);
    add_dense(cases, fmt::format("blocked/{}/", tuning), gguf_specs(), target);
  }
  if (capabilities.has_pointers) return;
  Capabilities only_words = capabilities;
  only_words.has_narrow_stores = false;
  add_arranged(cases, "form/words", form_specs(), {only_words});
}

}  // namespace

std::vector<Case> kernel_cases(const Capabilities& capabilities) {
  std::vector<Case> cases;
  for (const auto& [tuning, target] : targets_for(capabilities)) {
    add_arranged(cases, "kernel/" + tuning, primitive_specs(), target);
    add_arranged(cases, "kernel/" + tuning, index_specs(), target);
    // So that a CPU's small cases reach the kernel.
    Target attending = target;
    attending.tuning.most_stored_scores = 0;
    add_arranged(cases, "kernel/" + tuning, attention_specs(), attending);
    add_arranged(cases, "kernel/" + tuning, decoder_specs(), target);
    add_dense(cases, fmt::format("kernel/{}/", tuning), merged_product_specs(), target);
    if (target.tuning.saves_launches) add_arranged(cases, "kernel/" + tuning, pad_specs(), target);
  }
  add_narrow_cases(cases, capabilities);
  if (!capabilities.takes_primitives) add_launch_cases(cases, capabilities);
  for (const Candidate& candidate : candidates_for(capabilities)) {
    Target target{capabilities};
    candidate.apply(target.tuning);
    target.tuning.f16_storage = candidate.work == Candidate::f16_gemm;
    if (candidate.work != Candidate::library_gemm || target.tuning.library_gemm)
      add_dense(cases, fmt::format("variant/{}/", candidate.name), variant_specs(candidate.work), target);
  }
  add_dense(cases, "scalar/", scalar_specs(), {capabilities});
  add_dense(cases, "exact/", exact_specs(), {capabilities});
  return cases;
}

}  // namespace anygpu::detail::conform

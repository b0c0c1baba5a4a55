#include "tune/microbenchmark.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <random>

#include "select/unfuse.hpp"

namespace anygpu::detail {
namespace {

ConstantPtr random_contents(const Storage& storage, std::mt19937& random) {
  std::vector<float> values(storage.count);
  for (float& value : values) {
    const auto unit = static_cast<float>(std::ldexp(random(), -31) - 1);
    // Zero and one are the only values that every narrow form has.
    value = storage.form == DataType::float32 ? unit
            : is_byte(storage.form)           ? std::floor(unit * 63 + 64)
                                              : unit < 0;
  }
  std::vector<std::byte> bytes(storage.bytes());
  make_constant({storage.count}, values)->read(storage.form, bytes.data());
  return make_constant(storage.form, storage.form, {storage.count}, std::move(bytes));
}

std::string fingerprint_of(const Launch& launch) {
  std::string text = launch.kernel.name;
  for (const std::vector<Macro>* macros : {&launch.kernel.settings, &launch.kernel.code}) {
    for (const auto& [name, body, parameters] : *macros)
      text += fmt::format(" {}{}={}", name, parameters, body);
  }
  return text + fmt::format(" {};", fmt::join(launch.params, " "));
}

std::string benchmark_label(int) { return "the tuning benchmark"; }

}  // namespace

Microbenchmark::Microbenchmark(Instruction instruction, const Function& owner, BackendPtr backend)
    : backend_(std::move(backend)) {
  // Any epilogue is replaced by the addition of zero. A GEMM library then still pays for the extra pass that
  // an epilogue costs it, and the different epilogues of a model need no kernels of their own.
  const DataType type = compute_type(instruction.inputs[0].type);
  const bool has_epilogue = !has_plain_epilogue(instruction);
  instruction.epilogue = Epilogue::of_result(type);
  if (has_epilogue)
    instruction.epilogue.add({Fn::add, type, {0, instruction.epilogue.add({Fn::literal, type})}});
  for (View& view : instruction.inputs) {
    const Storage& storage = function_.storages.emplace_back(owner.storages[view.storage]);
    view.storage = static_cast<StorageId>(function_.storages.size()) - 1;
    if (!storage.constant) function_.inputs.push_back(view.storage);
  }
  instruction.output = function_.allocate(
      type, Layout::dense(instruction.output.shape(), instruction.output.layout.memory_order()));
  instruction.nodes.clear();
  function_.outputs = {instruction.output.storage};
  function_.instructions = {std::move(instruction)};

  std::mt19937 random(1);
  Function on_host = function_;
  for (const StorageId id : std::exchange(on_host.inputs, {})) {
    Storage& storage = on_host.storages[id];
    storage.constant = random_contents(storage, random);
    inputs_.push_back(backend_->allocate(padded_bytes(storage.bytes())));
    inputs_.back()->write(0, storage.constant->bytes());
  }
  expected_ = evaluate_on_host(std::move(on_host));
}

Microbenchmark::Variant::Variant(const Microbenchmark& benchmark, const Target& target)
    : benchmark_(benchmark),
      tolerance_(!is_float(benchmark.expected_->type) ? 0
                 : target.tuning.f16_math             ? 1e-2
                 : target.tuning.f16_storage          ? 2e-3
                                                      : 2e-5),
      memories_{DeviceMemory(benchmark.backend_)},
      plan_(make_plan(benchmark.function_, {&target, 1}, benchmark_label)) {}

std::string Microbenchmark::Variant::fingerprint() const {
  std::string text;
  for (const Stage& stage : plan_.stages) {
    for (const Step& step : stage.steps) {
      if (const auto* launch = std::get_if<Launch>(&step.work)) {
        text += fingerprint_of(*launch);
      } else {
        for (const View& view : std::get<Instruction>(step.work).inputs) text += view.layout.key();
      }
    }
  }
  return text;
}

BufferPtr Microbenchmark::Variant::run() {
  if (!program_) program_.emplace(plan_, memories_);
  return program_->run({benchmark_.inputs_}, benchmark_label)[0];
}

bool Microbenchmark::Variant::is_correct() {
  const Constant& expected = *benchmark_.expected_;
  const ConstantPtr found = download(*run(), expected.type, expected.shape[0]);
  double difference = 0;
  double size = 0;
  for (Index i = 0; i < expected.shape[0]; ++i) {
    difference += std::pow(found->at<double>(i) - expected.at<double>(i), 2);
    size += std::pow(expected.at<double>(i), 2);
  }
  return std::sqrt(difference) <= tolerance_ * std::sqrt(size);
}

double Microbenchmark::Variant::seconds() {
  const auto start = std::chrono::steady_clock::now();
  run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace anygpu::detail

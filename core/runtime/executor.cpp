#include "runtime/executor.hpp"

#include <algorithm>

#include "api/access.hpp"
#include "base/fail.hpp"
#include "runtime/inputs.hpp"
#include "runtime/report.hpp"

namespace anygpu::detail {
namespace {

/// Programs share their weights and their arena, so each costs little more than its inputs and outputs.
constexpr std::size_t most_programs = 32;

std::string key_of(std::size_t next_node, const std::map<ValueId, Signature>& signatures) {
  std::string key = std::to_string(next_node);
  for (const auto& [id, signature] : signatures) {
    key += fmt::format(" {}{}{}/{}", id, name_of(signature.type), signature.layout.key(),
                       signature.constant ? signature.constant->key.hex() : "");
  }
  return key;
}

}  // namespace

Executor::Executor(const Model& model, const std::vector<BackendPtr>& backends, Warn warn)
    : declared_nodes_(model.nodes), model_(model), absorbed_(simplify(model_)), warn_(std::move(warn)) {
  for (const BackendPtr& backend : backends) {
    targets_.push_back({backend->capabilities()});
    memories_.emplace_back(backend);
  }
}

NodeLabel Executor::labeller() const {
  return [this](int node) { return node < 0 ? "a copy of an output" : model_.nodes[node].label(); };
}

Executor::Frame Executor::first_frame(const NamedTensors& inputs) const {
  check_inputs(model_.inputs, inputs);
  Frame frame;
  for (std::size_t i = 0; i < model_.inputs.size(); ++i) {
    const Tensor& tensor = inputs.at(model_.inputs[i].name);
    frame.signatures[model_.input_values[i]] = {tensor.type(), Layout::row_major(tensor.shape())};
    frame.buffers[model_.input_values[i]] = Access::buffer(tensor);
  }
  return frame;
}

Executor::Compiled& Executor::compiled_for(const Frame& frame) {
  std::string key = key_of(frame.next_node, frame.signatures);
  if (const auto found = std::ranges::find(recent_, key, &Compiled::key); found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
    return *found;
  }
  Segment segment = lower_segment(model_, frame.next_node, frame.signatures, evaluate_on_host);
  Plan plan = make_plan(std::move(segment.function), targets_, labeller());
  if (recent_.size() == most_programs) recent_.pop_back();
  return recent_.emplace_front(std::move(key), std::move(segment), std::move(plan));
}

void Executor::warn_of(const Plan& plan) {
  std::vector<const Fallback*> fresh;
  for (const Fallback& fallback : plan.fallbacks) {
    if (fallback.refused && warned_nodes_.insert(fallback.node).second) fresh.push_back(&fallback);
  }
  if (fresh.empty()) return;
  warn_(fmt::format(
      "{} falls back to {}: {}{}", labeller()(fresh[0]->node), memories_[fresh[0]->device].backend().id(),
      fresh[0]->reason,
      fresh.size() > 1 ? fmt::format(" (and {} more; `anygpu inspect` lists them)", fresh.size() - 1) : ""));
}

Executor::Frame Executor::advance(const Frame& frame, Compiled& compiled) {
  const Segment& segment = compiled.segment;
  const Function& function = compiled.plan.function;
  if (!compiled.program) {
    warn_of(compiled.plan);
    compiled.program = std::make_unique<Program>(compiled.plan, memories_);
  }
  std::vector<BufferPtr> inputs;
  std::map<StorageId, BufferPtr> buffers;
  for (std::size_t i = 0; i < segment.inputs.size(); ++i) {
    buffers[function.inputs[i]] = inputs.emplace_back(frame.buffers.at(segment.inputs[i]));
  }
  const std::vector<BufferPtr> outputs = compiled.program->run(inputs, labeller());
  for (std::size_t i = 0; i < outputs.size(); ++i) buffers[function.outputs[i]] = outputs[i];

  Frame next{segment.end};
  for (const auto& [id, view] : segment.results) {
    ConstantPtr constant = function.storages[view.storage].constant;
    if (id == segment.needed) constant = download(*buffers.at(view.storage), view.type, view.count());
    if (!constant) next.buffers[id] = buffers.at(view.storage);
    next.signatures[id] = {view.type, view.layout, std::move(constant)};
  }
  return next;
}

std::vector<Tensor> Executor::run(const NamedTensors& inputs) {
  const std::scoped_lock lock(mutex_);
  Frame frame = first_frame(inputs);
  try {
    do {
      frame = advance(frame, compiled_for(frame));
    } while (frame.next_node < model_.nodes.size());
  } catch (const ModelError&) {
    check_symbols_agree(model_.inputs, inputs);
    throw;
  }

  std::vector<Tensor> outputs;
  for (const ValueId id : model_.output_values) {
    const auto& [type, layout, constant] = frame.signatures.at(id);
    outputs.push_back(constant ? tensor_of(*constant, type, layout.shape)
                               : Access::tensor(type, layout.shape, frame.buffers.at(id)));
  }
  return outputs;
}

std::vector<Placement> Executor::placement(const NamedTensors& inputs) {
  const std::scoped_lock lock(mutex_);
  PlacementReport report(model_, targets_);
  for (Frame frame = first_frame(inputs);;) {
    Compiled& compiled = compiled_for(frame);
    report.add(compiled.plan);
    if (compiled.segment.end == model_.nodes.size()) return report.for_nodes(declared_nodes_, absorbed_);
    frame = advance(frame, compiled);
  }
}

void Executor::check_support(const std::vector<TensorType>& inputs) const {
  std::map<ValueId, Signature> signatures;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    signatures[model_.input_values[i]] = {inputs[i].type, Layout::row_major(inputs[i].shape)};
  }
  make_plan(lower_segment(model_, 0, signatures, evaluate_on_host).function, targets_, labeller());
}

}  // namespace anygpu::detail

#include "runtime/program_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "runtime/run_listener.hpp"
#include "runtime/self_test.hpp"
#include "select/tuning_file.hpp"

namespace anygpu::detail {
namespace {

NodeLabel labeller(const Model& model) {
  // The number may have been read back from a device.
  return [&model](std::size_t node) {
    return node < model.nodes.size() ? model.nodes[node].label() : "an unknown node";
  };
}

}  // namespace

ProgramCache::ProgramCache(const std::vector<BackendPtr>& backends, const SessionOptions& options,
                           bool optimize)
    : warn_(options.on_warning ? options.on_warning : [](const std::string&) {}), optimize_(optimize) {
  for (const BackendPtr& backend : backends) {
    Target& target = targets_.emplace_back(checked_target(backend, options));
    memories_.emplace_back(backend);
    try {
      TuningFile(options.device_options.cache_dir, target.capabilities.info).apply_to(target);
    } catch (const InputError& error) {
      warn_(fmt::format("running untuned: {}", error.what()));
    }
  }
}

bool ProgramCache::recover_from(const CompileError& error) {
  const auto target =
      std::ranges::find(targets_, error.device, [](const Target& each) { return each.capabilities.info.id; });
  if (target == targets_.end()) return false;
  const std::vector<Tuning> simpler = simpler_tunings(target->capabilities);
  const std::size_t tried = compile_failures_[error.device]++;
  if (tried >= simpler.size() && targets_.size() == 1) return false;
  recent_.clear();
  warn_(fmt::format("trying {}: {}", tried < simpler.size() ? "simpler kernels" : "the next device",
                    error.what()));
  if (tried < simpler.size()) {
    *target = {target->capabilities, simpler[tried]};
  } else {
    memories_.erase(memories_.begin() + (target - targets_.begin()));
    targets_.erase(target);
  }
  return true;
}

Datum ProgramCache::on_device(const Datum& datum) {
  Backend& backend = memories_[0].backend();
  if (datum.constant || datum.buffer->backend().get() == &backend || backend.capabilities().takes_primitives)
    return datum;
  return datum.copied_to(backend);
}

ProgramCache::Entry& ProgramCache::plan(const Model& model, const ModelName& name,
                                        const SegmentStart& start) {
  if (Entry* found = recent_.find(name, start)) return *found;
  const Span span(Activity::plan);
  Segment segment = lower_segment(model, start, evaluate_on_host);
  Plan plan = make_plan(std::move(segment.function), targets_, labeller(model), optimize_);
  return recent_.add(name, start, {std::move(segment), std::move(plan)});
}

void ProgramCache::warn_of(const Plan& plan, const NodeLabel& label) {
  std::vector<const Fallback*> fresh;
  for (const Fallback& fallback : plan.fallbacks) {
    if (fallback.refused && warned_nodes_.insert(label(fallback.node)).second) fresh.push_back(&fallback);
  }
  if (fresh.empty()) return;
  warn_(fmt::format(
      "{} falls back to {}: {}{}", label(fresh[0]->node), memories_[fresh[0]->device].backend().id(),
      fresh[0]->reason,
      fresh.size() > 1 ? fmt::format(" (and {} more; `anygpu inspect` lists them)", fresh.size() - 1) : ""));
}

Program& ProgramCache::load(const Model& model, Entry& entry) {
  if (!entry.program) {
    const Span span(Activity::allocate);
    warn_of(entry.plan, labeller(model));
    entry.program = std::make_unique<Program>(entry.plan, memories_);
  }
  return *entry.program;
}

std::map<StorageId, BufferPtr> ProgramCache::run(const Model& model, Entry& entry, Program::Ports ports,
                                                 bool may_enqueue) {
  if (RunListener* listener = active_run_listener()) listener->enter(model, entry.plan);
  Program& program = load(model, entry);
  ++runs_begun_;
  if (may_enqueue && program.can_enqueue(ports)) {
    while (!enqueued_.empty() && enqueued_.front().stream->is_done()) {
      const EnqueuedRun ended = std::move(enqueued_.front());
      enqueued_.pop_front();
      ended.stream->wait();  // It reports a failure.
    }
    const EnqueuedRun& run = enqueued_.emplace_back(program.enqueue(ports, labeller(model)));
    if (run.fault) unread_faults_.try_emplace(run.fault, labeller(model));
  } else {
    wait();
    ports.outputs = program.run(ports, labeller(model));
  }
  const Function& function = entry.plan.function;
  std::map<StorageId, BufferPtr> buffers;
  for (std::size_t i = 0; i < ports.inputs.size(); ++i) buffers[function.inputs[i]] = ports.inputs[i];
  for (std::size_t i = 0; i < ports.outputs.size(); ++i) buffers[function.outputs[i]] = ports.outputs[i];
  return buffers;
}

void ProgramCache::wait() {
  if (enqueued_.empty() && unread_faults_.empty()) return;
  for (const EnqueuedRun& run : std::exchange(enqueued_, {})) run.stream->wait();
  while (!unread_faults_.empty()) {
    const auto fault = unread_faults_.extract(unread_faults_.begin());
    try {
      check_index_fault(*fault.key(), fault.mapped());
    } catch (const InputError&) {
      fault.key()->write(0, std::as_bytes(std::span(&no_fault, 1)));
      rethrow_within("a run that was enqueued");
    }
  }
}

MemoryUse ProgramCache::memory() const {
  MemoryUse use = recent_.memory();
  for (const DeviceMemory& memory : memories_) {
    use.weight_bytes += memory.weight_bytes();
    use.working_bytes += memory.arena_bytes();
  }
  return use;
}

void ProgramCache::release() {
  wait();
  recent_.clear();
  for (DeviceMemory& memory : memories_) memory.release_arena();
}

}  // namespace anygpu::detail

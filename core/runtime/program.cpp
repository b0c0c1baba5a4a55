#include "runtime/program.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "base/watched_run.hpp"
#include "host/host_backend.hpp"
#include "runtime/registry.hpp"
#include "runtime/run_listener.hpp"

namespace anygpu::detail {
namespace {

/// A profile times each copy on its own.
void upload_to(Stream& stream, std::span<const std::byte> data, Buffer& buffer) {
  const Span span(Activity::upload);
  stream.upload(data, {&buffer, 0});
  if (active_listener()) stream.wait();
}

}  // namespace

/// A run's stream on each device that it has used so far.
class Program::Streams {
 public:
  explicit Streams(std::span<DeviceMemory> memories) : memories_(memories), streams_(memories.size()) {}

  Stream& on(int device) {
    if (!streams_[device]) streams_[device] = memories_[device].backend().open_stream();
    return *streams_[device];
  }

  const StreamPtr& share(int device) const { return streams_[device]; }

  void wait() {
    for (const StreamPtr& stream : streams_) {
      if (stream) stream->wait();
    }
  }

 private:
  std::span<DeviceMemory> memories_;
  std::vector<StreamPtr> streams_;
};

void Program::compile() {
  std::vector<std::vector<const Launch*>> launches(memories_.size());
  for (const Stage& stage : plan_.stages) {
    for (const Step& step : stage.steps) {
      if (const auto* launch = std::get_if<Launch>(&step.work)) launches[stage.device].push_back(launch);
    }
  }
  for (std::size_t device = 0; device < launches.size(); ++device) {
    if (!launches[device].empty()) memories_[device].backend().compile(launches[device]);
  }
  is_compiled_ = true;
}

/// Null if the slot's device cannot work in the caller's buffer, or does better with a copy.
Buffer* Program::in_place(Slot& slot, Buffer& callers) const {
  Backend& backend = memories_[slot.device].backend();
  const bool has_spare_room = callers.is_borrowed() && callers.size() >= padded_bytes(slot.bytes);
  if (!backend.capabilities().takes_primitives) {
    if (callers.backend().get() == &backend)
      return has_spare_room || !callers.is_borrowed() ? &callers : nullptr;
    return has_spare_room ? callers.alias_on(backend) : nullptr;
  }
  if (!callers.backend()->capabilities().takes_primitives || !has_slack(callers, slot.bytes)) return nullptr;
  // The host can use any of its buffers, but must record again for each new address. That takes about as
  // long as copying so many bytes for each step.
  constexpr std::size_t bytes_per_step = 32768;
  constexpr std::size_t small_bytes = 65536;
  const bool comes_again = std::exchange(slot.last_address, callers.mapped()) == callers.mapped();
  const bool pays = slot.bytes > small_bytes && (comes_again || callers.backend().get() == &backend ||
                                                 slot.bytes > bytes_per_step * step_count_);
  return slot.is_cache || has_spare_room || pays ? &callers : nullptr;
}

void Program::bind(Slot& slot, Ports& ports) {
  DeviceMemory& memory = memories_[slot.device];
  if (slot.role == Slot::fixed || slot.role == Slot::arena) {
    slot.bound = slot.role == Slot::fixed ? slot.owned[0].get() : &memory.arena_chunk(slot.index, slot.bytes);
    return;
  }
  slot.callers = (slot.role == Slot::input ? ports.inputs[slot.index] : ports.outputs[slot.index]).get();
  if (slot.callers) {
    slot.bound = in_place(slot, *slot.callers);
    if (!slot.bound && !slot.staging) slot.staging = memory.backend().allocate(padded_bytes(slot.bytes));
    if (!slot.bound) slot.bound = slot.staging.get();
    slot.is_prefetched = slot.role == Slot::output && slot.is_staged() && slot.callers->mapped();
    return;
  }
  BufferPtr& buffer = slot.owned[0];
  const auto was_read = [](const BufferPtr& earlier) { return earlier && earlier->take_was_read(); };
  slot.is_prefetched = std::ranges::count_if(slot.owned, was_read) > 0;
  if (buffer.use_count() > 1) std::swap(buffer, slot.owned[1]);
  if (buffer.use_count() != 1) buffer = memory.backend().allocate(padded_bytes(slot.bytes));
  slot.bound = buffer.get();
  ports.outputs[slot.index] = buffer;
}

BufferRange Program::range_of(StorageId storage, int device) const {
  const Location& location = locations_.at({storage, device});
  return {slots_[location.slot].bound, location.offset};
}

void Program::upload(Streams& streams) {
  for (const Slot& slot : slots_) {
    if (slot.role != Slot::input) continue;
    if (slot.is_aliased()) streams.on(slot.device).show_to_device(*slot.bound, slot.bytes);
    if (!slot.is_staged()) continue;
    if (const std::byte* data = slot.callers->mapped()) {
      upload_to(streams.on(slot.device), {data, slot.bytes}, *slot.bound);
    } else if (slot.callers->backend() == slot.bound->backend()) {
      streams.on(slot.device).copy({slot.callers, 0}, {slot.bound, 0}, slot.bytes);
    } else {
      transfer({slot.callers, 0}, {slot.bound, 0}, slot.bytes);
    }
  }
}

void Program::submit(const Stage& stage, Recordings& recordings, Streams& streams, const NodeLabel& label) {
  check_cancelled();
  // Their sources must be ready, and their places in this device's arena free.
  if (!stage.arrivals.empty()) streams.wait();
  for (const StorageId storage : stage.arrivals) {
    transfer(range_of(storage, plan_.made_on.at(storage)), range_of(storage, stage.device),
             plan_.function.storages[storage].bytes());
  }
  Backend& backend = memories_[stage.device].backend();
  std::vector<std::uint64_t> buffer_ids;
  for (const Slot& slot : slots_) {
    if (slot.device != stage.device) continue;
    // The host's recordings hold only addresses.
    buffer_ids.push_back(backend.capabilities().takes_primitives
                             ? reinterpret_cast<std::uintptr_t>(slot.bound->mapped())
                             : slot.bound->id());
  }
  const auto known = std::ranges::find(recordings, buffer_ids, &Recorded::buffer_ids);
  if (known != recordings.end()) {
    std::rotate(recordings.begin(), known, known + 1);
  } else {
    const auto is_borrowed = [](const Slot& slot) { return slot.bound->is_borrowed(); };
    const bool may_rotate = !plan_.function.caches.empty() || std::ranges::any_of(slots_, is_borrowed);
    if (recordings.size() >= (may_rotate ? 8 : 2)) recordings.pop_back();
    const Span span(Activity::record);
    std::vector<Command> commands;
    for (const Step& step : stage.steps) {
      Command& command = commands.emplace_back(&step.work);
      for (const StorageId storage : step.storages) command.ranges.push_back(range_of(storage, stage.device));
      if (!step.workload.nodes.empty()) command.label = label(step.workload.nodes[0]);
    }
    RunListener* listener = active_run_listener();
    recordings.insert(recordings.begin(),
                      {listener ? listener->prepare(backend, stage, commands) : backend.prepare(commands),
                       std::move(buffer_ids)});
  }
  recordings[0].recording->submit(streams.on(stage.device));
}

/// Does what the outputs' own devices can towards filling the caller's.
void Program::deliver(Streams& streams) const {
  for (const Slot& slot : slots_) {
    if (slot.role != Slot::output) continue;
    if (slot.is_aliased()) streams.on(slot.device).show_to_host(*slot.bound, slot.bytes);
    if (slot.is_staged() && slot.callers->backend() == slot.bound->backend())
      streams.on(slot.device).copy({slot.bound, 0}, {slot.callers, 0}, slot.bytes);
  }
}

void Program::finish(Streams& streams) {
  std::optional<Span> span;
  const auto prefetch = [&](int device, Buffer& buffer) {
    if (buffer.mapped()) return;
    if (!span) span.emplace(Activity::download);
    streams.on(device).prefetch(buffer);
  };
  for (const auto& [device, fault] : faults_) prefetch(device, *fault);
  for (const Slot& slot : slots_) {
    if (slot.is_prefetched) prefetch(slot.device, *slot.bound);
  }
  streams.wait();
}

/// A cache or an output that lies on another device was written in a copy.
void Program::write_back() const {
  for (const Slot& slot : slots_) {
    if ((slot.is_cache || slot.role == Slot::output) && slot.is_staged() &&
        slot.callers->backend() != slot.bound->backend())
      transfer({slot.bound, 0}, {slot.callers, 0}, slot.bytes);
  }
}

void check_index_fault(const Buffer& fault, const NodeLabel& label) {
  IndexFault found;
  fault.read(0, std::as_writable_bytes(std::span(&found, 1)));
  if (found.index == 0) return;
  const bool is_huge = found.index == std::numeric_limits<std::int32_t>::max();
  fail<InputError>("{}: {} is out of range for an axis of size {}", label(found.node),
                   is_huge ? "an index beyond 32 bits" : fmt::format("index {}", found.index), found.choices);
}

void Program::start(Ports& ports, Streams& streams, const NodeLabel& label) {
  if (!is_compiled_) compile();
  ports.outputs.resize(plan_.function.outputs.size());
  {
    const Span span(Activity::allocate);
    for (Slot& slot : slots_) bind(slot, ports);
  }
  // A run that failed may have left a fault behind, or a recording whose parameters never arrived.
  if (!std::exchange(last_run_succeeded_, false)) {
    for (const auto& [device, fault] : faults_)
      streams.on(device).upload(std::as_bytes(std::span(&no_fault, 1)), {fault.get(), 0});
    recorded_.assign(plan_.stages.size(), {});
  }
  upload(streams);
  for (std::size_t i = 0; i < plan_.stages.size(); ++i) submit(plan_.stages[i], recorded_[i], streams, label);
  deliver(streams);
}

std::vector<BufferPtr> Program::run(Ports ports, const NodeLabel& label) {
  Streams streams(memories_);
  start(ports, streams, label);
  finish(streams);
  for (const auto& [device, fault] : faults_) check_index_fault(*fault, label);
  write_back();
  last_run_succeeded_ = true;
  return std::move(ports.outputs);
}

bool Program::can_enqueue(const Ports& ports) const {
  const auto is_there = [&](const BufferPtr& buffer) {
    return buffer && buffer->backend().get() == &memories_[0].backend();
  };
  return std::ranges::all_of(plan_.stages, [](const Stage& stage) { return stage.device == 0; }) &&
         ports.outputs.size() == plan_.function.outputs.size() &&
         std::ranges::all_of(ports.outputs, is_there) && std::ranges::all_of(ports.inputs, is_there);
}

EnqueuedRun Program::enqueue(Ports ports, const NodeLabel& label) {
  Streams streams(memories_);
  streams.on(0).run_ahead();
  start(ports, streams, label);
  streams.on(0).flush();
  EnqueuedRun run{{}, faults_.empty() ? nullptr : faults_.begin()->second, streams.share(0)};
  const Buffer* last = nullptr;  // Neighbouring slots mostly lie in one buffer.
  for (const Slot& slot : slots_) {
    if (std::exchange(last, slot.bound) != slot.bound) run.in_use.push_back(slot.bound->shared_from_this());
    if (slot.is_staged()) run.in_use.push_back(slot.callers->shared_from_this());
  }
  for (const Recordings& recordings : recorded_) run.in_use.push_back(recordings[0].recording);
  last_run_succeeded_ = true;
  return run;
}

std::size_t Program::buffer_bytes() const {
  std::size_t bytes = 0;
  for (const Slot& slot : slots_) {
    for (const BufferPtr& buffer : {slot.owned[0], slot.owned[1], slot.staging})
      bytes += buffer && slot.role != Slot::fixed ? buffer->size() : 0;
  }
  return bytes;
}

void Program::release_buffers() {
  for (Slot& slot : slots_) {
    if (slot.role != Slot::fixed) slot.owned = {};
    slot.staging = nullptr;
  }
}

ConstantPtr download(const Buffer& buffer, DataType form, Index count) {
  const Span span(Activity::download);
  std::vector<std::byte> data(bytes_for(form, count));
  buffer.read(0, data);
  return make_constant(form, form, {count}, std::move(data));
}

ConstantPtr evaluate_on_host(Function function) {
  const ListenerScope unrecorded(nullptr);  // It is part of whatever needs the constant.
  return evaluate(std::move(function), plain_host(), {plain_host()->capabilities()});
}

ConstantPtr evaluate(Function function, const BackendPtr& backend, const Target& target) {
  const Storage output = function.storages[function.outputs[0]];
  const NodeLabel label = [](int) { return "constant folding"; };
  std::array memories{DeviceMemory(backend)};
  const Plan plan = make_plan(std::move(function), {&target, 1}, label);
  Program program(plan, memories);
  return download(*program.run({}, label)[0], output.form, output.count);
}

}  // namespace anygpu::detail

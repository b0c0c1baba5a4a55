#include "runtime/program.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/cancellation.hpp"
#include "base/fail.hpp"
#include "host/host_backend.hpp"
#include "memory/arena.hpp"
#include "runtime/registry.hpp"
#include "runtime/run_listener.hpp"

namespace anygpu::detail {
namespace {

/// When each storage is in use on one device. Time ticks once for each stage's transfers and once for each
/// step.
std::map<StorageId, Lifetime> lifetimes_on(const Plan& plan, int device) {
  std::map<StorageId, Lifetime> lifetimes;
  std::size_t time = 0;
  const auto touch = [&](StorageId storage) {
    const std::size_t bytes = padded_bytes(plan.function.storages[storage].bytes());
    lifetimes.try_emplace(storage, bytes, time).first->second.last = time;
  };
  for (const Stage& stage : plan.stages) {
    for (const StorageId storage : stage.arrivals) {
      if (stage.device == device || plan.made_on.at(storage) == device) touch(storage);
    }
    for (const Step& step : stage.steps) {
      ++time;
      if (stage.device == device) std::ranges::for_each(step.storages, touch);
    }
    ++time;
  }
  return lifetimes;
}

std::map<StorageId, std::size_t> positions_in(const std::vector<StorageId>& list) {
  std::map<StorageId, std::size_t> positions;
  for (std::size_t i = 0; i < list.size(); ++i) positions.emplace(list[i], i);
  return positions;
}

/// What the launches on one device ask of its temporaries. Every other array that is written has a buffer to
/// itself, and constants are uploaded within a texture's reach.
TextureRules texture_rules(const Plan& plan, int device, const Capabilities& capabilities,
                           const std::vector<StorageId>& temporaries) {
  if (!capabilities.has_pointers) return {};
  TextureRules rules{.most_bytes = capabilities.max_textured_bytes};
  const auto positions = positions_in(temporaries);
  for (const Stage& stage : plan.stages) {
    if (stage.device != device) continue;
    for (const Step& step : stage.steps) {
      const auto* launch = std::get_if<Launch>(&step.work);
      if (!launch) continue;
      std::vector<std::size_t> textured;
      std::vector<std::size_t> written;
      for (std::size_t i = 0; i < launch->bindings.size(); ++i) {
        const auto position = positions.find(step.storages[i]);
        if (position == positions.end()) continue;
        if (launch->bindings[i].texel_lanes > 0) textured.push_back(position->second);
        if (launch->bindings[i].is_written) written.push_back(position->second);
      }
      for (const std::size_t read : textured) {
        rules.arrays.push_back(read);
        for (const std::size_t rival : written) rules.rivals.emplace_back(read, rival);
      }
    }
  }
  return rules;
}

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

  void wait() {
    for (const StreamPtr& stream : streams_) {
      if (stream) stream->wait();
    }
  }

 private:
  std::span<DeviceMemory> memories_;
  std::vector<StreamPtr> streams_;
};

Program::Program(const Plan& plan, std::span<DeviceMemory> memories) : plan_(plan), memories_(memories) {
  for (const Stage& stage : plan_.stages) {
    step_count_ += stage.steps.size();
    for (const Step& step : stage.steps) {
      if (!step.fault) continue;
      BufferPtr& fault = faults_[stage.device];
      if (!fault) fault = memories_[stage.device].backend().allocate(padded_bytes(sizeof(IndexFault)));
      add_slot(*step.fault, {.role = Slot::fixed, .device = stage.device, .owned = {fault}});
    }
  }
  for (int device = 0; device < std::ssize(memories_); ++device) lay_out(device);
}

void Program::add_slot(StorageId storage, Slot slot, std::size_t offset) {
  locations_[{storage, slot.device}] = {slots_.size(), offset};
  slots_.push_back(std::move(slot));
}

void Program::lay_out(int device) {
  const Function& function = plan_.function;
  const auto inputs = positions_in(function.inputs);
  const auto outputs = positions_in(function.outputs);
  std::vector<StorageId> constant_ids;
  std::vector<const Storage*> constants;
  std::vector<StorageId> temporary_ids;
  std::vector<Lifetime> temporaries;
  for (const auto& [id, lifetime] : lifetimes_on(plan_, device)) {
    const Storage& storage = function.storages[id];
    if (locations_.contains({id, device})) continue;
    if (storage.constant) {
      constant_ids.push_back(id);
      constants.push_back(&storage);
    } else if (inputs.contains(id)) {
      add_slot(id, {Slot::input, device, inputs.at(id), storage.bytes()});
      const auto writer = plan_.made_on.find(id);
      slots_.back().is_cache = writer != plan_.made_on.end() && writer->second == device;
    } else if (outputs.contains(id) && plan_.made_on.at(id) == device) {
      add_slot(id, {Slot::output, device, outputs.at(id), storage.bytes()});
    } else {
      temporary_ids.push_back(id);
      temporaries.push_back(lifetime);
    }
  }

  const std::size_t earlier_bytes = memories_[device].uploaded_bytes();
  const auto uploaded = memories_[device].upload(constants);
  uploaded_bytes_ += memories_[device].uploaded_bytes() - earlier_bytes;
  for (std::size_t i = 0; i < uploaded.size(); ++i) {
    add_slot(constant_ids[i], {.role = Slot::fixed, .device = device, .owned = {uploaded[i].buffer}},
             uploaded[i].offset);
  }
  const Capabilities& capabilities = memories_[device].backend().capabilities();
  // OpenCL kernels count elements, which may be bytes, from the start of a buffer in 31 bits.
  std::uint64_t chunk_bytes =
      std::min<std::uint64_t>(capabilities.info.max_buffer_bytes, std::numeric_limits<std::int32_t>::max());
  for (const Lifetime& temporary : temporaries)
    chunk_bytes = std::max<std::uint64_t>(chunk_bytes, temporary.bytes);
  const ArenaPlan arena =
      plan_arena(temporaries, chunk_bytes, texture_rules(plan_, device, capabilities, temporary_ids));
  for (std::size_t i = 0; i < temporaries.size(); ++i) {
    const auto [chunk, offset] = arena.places[i];
    add_slot(temporary_ids[i], {Slot::arena, device, chunk, arena.chunk_bytes[chunk]}, offset);
  }
}

bool Program::is_read_in_place(Slot& slot, const Buffer& input) const {
  const Backend& backend = memories_[slot.device].backend();
  if (!backend.capabilities().takes_primitives) return input.backend().get() == &backend;
  if (!input.backend()->capabilities().takes_primitives || !has_slack(input, slot.bytes)) return false;
  // The host can read any of its buffers, but must record again for each new address. That takes about as
  // long as copying so many bytes for each step.
  constexpr std::size_t bytes_per_step = 32768;
  constexpr std::size_t small_bytes = 65536;
  const bool comes_again = std::exchange(slot.last_input, input.mapped()) == input.mapped();
  return slot.is_cache || (slot.bytes > small_bytes && (comes_again || input.backend().get() == &backend ||
                                                        slot.bytes > bytes_per_step * step_count_));
}

void Program::bind(Slot& slot, std::span<const BufferPtr> inputs, std::vector<BufferPtr>& outputs) {
  DeviceMemory& memory = memories_[slot.device];
  if (slot.role == Slot::arena) {
    slot.bound = &memory.arena_chunk(slot.index, slot.bytes);
    return;
  }
  if (slot.role == Slot::input && is_read_in_place(slot, *inputs[slot.index])) {
    slot.bound = inputs[slot.index].get();
    return;
  }
  BufferPtr& buffer = slot.owned[0];
  if (slot.role == Slot::output) {
    const auto was_read = [](const BufferPtr& earlier) { return earlier && earlier->take_was_read(); };
    slot.is_prefetched = std::ranges::count_if(slot.owned, was_read) > 0;
    if (buffer.use_count() > 1) std::swap(buffer, slot.owned[1]);
  }
  if (slot.role != Slot::fixed && buffer.use_count() != 1)
    buffer = memory.backend().allocate(padded_bytes(slot.bytes));
  slot.bound = buffer.get();
  if (slot.role == Slot::output) outputs[slot.index] = buffer;
}

BufferRange Program::range_of(StorageId storage, int device) const {
  const Location& location = locations_.at({storage, device});
  return {slots_[location.slot].bound, location.offset};
}

void Program::upload(std::span<const BufferPtr> inputs, Streams& streams) {
  for (const Slot& slot : slots_) {
    if (slot.role != Slot::input || slot.bound == inputs[slot.index].get()) continue;
    if (const std::byte* data = inputs[slot.index]->mapped()) {
      upload_to(streams.on(slot.device), {data, slot.bytes}, *slot.bound);
    } else {
      transfer({inputs[slot.index].get(), 0}, {slot.bound, 0}, slot.bytes);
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
    const std::size_t most_kept = plan_.function.caches.empty() ? 2 : 8;
    if (recordings.size() == most_kept) recordings.pop_back();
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

/// A cache that lies on another device was updated in a copy.
void Program::write_back(std::span<const BufferPtr> inputs) const {
  for (const Slot& slot : slots_) {
    if (slot.is_cache && slot.bound != inputs[slot.index].get())
      transfer({slot.bound, 0}, {inputs[slot.index].get(), 0}, slot.bytes);
  }
}

void Program::check_indices(const NodeLabel& label) const {
  for (const auto& [device, buffer] : faults_) {
    IndexFault fault;
    buffer->read(0, std::as_writable_bytes(std::span(&fault, 1)));
    if (fault.index == 0) continue;
    const bool is_huge = fault.index == std::numeric_limits<std::int32_t>::max();
    fail<InputError>("{}: {} is out of range for an axis of size {}", label(fault.node),
                     is_huge ? "an index beyond 32 bits" : fmt::format("index {}", fault.index),
                     fault.choices);
  }
}

std::vector<BufferPtr> Program::run(std::span<const BufferPtr> inputs, const NodeLabel& label) {
  std::vector<BufferPtr> outputs(plan_.function.outputs.size());
  {
    const Span span(Activity::allocate);
    for (Slot& slot : slots_) bind(slot, inputs, outputs);
  }
  Streams streams(memories_);
  // A run that failed may have left a fault behind, or a recording whose parameters never arrived.
  if (!std::exchange(last_run_succeeded_, false)) {
    static constexpr IndexFault no_fault;
    for (const auto& [device, fault] : faults_)
      streams.on(device).upload(std::as_bytes(std::span(&no_fault, 1)), {fault.get(), 0});
    recorded_.assign(plan_.stages.size(), {});
  }
  upload(inputs, streams);
  for (std::size_t i = 0; i < plan_.stages.size(); ++i) submit(plan_.stages[i], recorded_[i], streams, label);
  finish(streams);
  check_indices(label);
  write_back(inputs);
  last_run_succeeded_ = true;
  return outputs;
}

std::size_t Program::buffer_bytes() const {
  std::size_t bytes = 0;
  for (const Slot& slot : slots_) {
    for (const BufferPtr& buffer : slot.owned)
      bytes += buffer && slot.role != Slot::fixed ? buffer->size() : 0;
  }
  return bytes;
}

void Program::release_buffers() {
  for (Slot& slot : slots_) {
    if (slot.role != Slot::fixed) slot.owned = {};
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

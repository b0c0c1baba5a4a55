// Where a program's arrays lie: the constants on each device, and the temporaries in its arena.
#include <algorithm>

#include "memory/arena.hpp"
#include "runtime/program.hpp"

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

}  // namespace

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

}  // namespace anygpu::detail

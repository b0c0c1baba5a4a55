#include "runtime/recent_plans.hpp"

#include <algorithm>
#include <utility>

namespace anygpu::detail {
namespace {

/// One run may plan a segment twice: before and after it has seen the values that decide its shapes.
constexpr std::size_t latest_plans = 2;
constexpr std::size_t most_plans_of_a_segment = 64;
constexpr std::size_t budget_bytes = std::size_t{32} << 20;

// Of a segment's older programs, only the newest keep the buffers of their inputs and outputs.
constexpr std::size_t most_with_buffers = 16;
constexpr std::size_t most_buffer_bytes = std::size_t{16} << 20;

/// An estimate, without what it shares with the model or with other plans.
std::size_t bytes_of(const Plan& plan) {
  constexpr std::size_t instruction_bytes = 2048;  // With its views and terms.
  constexpr std::size_t step_bytes = 8192;         // With its macros, and what a driver records for it.
  std::size_t bytes = plan.function.instructions.size() * instruction_bytes;
  for (const Stage& stage : plan.stages) bytes += stage.steps.size() * step_bytes;
  for (const Storage& storage : plan.function.storages)
    bytes += sizeof storage + (storage.constant.use_count() == 1 ? storage.constant->data.span().size() : 0);
  return bytes;
}

}  // namespace

PlannedSegment* RecentPlans::find(const ModelName& model, const SegmentStart& start) {
  Entries& entries = sites_[{model, start.node, start.answers.size()}];
  const auto found =
      std::ranges::find_if(entries, [&](const Entry& entry) { return entry.premises.hold_for(start); });
  if (found == entries.end()) return nullptr;
  entries.splice(entries.begin(), entries, found);
  found->last_use = ++uses_;
  charged_bytes_ -= std::exchange(found->charged_bytes, 0);
  return &found->planned;
}

PlannedSegment& RecentPlans::add(const ModelName& model, const SegmentStart& start, PlannedSegment planned) {
  Entries& entries = sites_[{model, start.node, start.answers.size()}];
  const bool brings_weights =
      std::ranges::none_of(entries, [](const Entry& entry) { return entry.planned.program != nullptr; });
  entries.push_front({Premises(start, planned.segment), std::move(planned), brings_weights, ++uses_});
  if (entries.size() > most_plans_of_a_segment) drop_last(entries);
  charge_older(entries);
  while (charged_bytes_ > budget_bytes) {
    const auto age = [](const auto& each) {
      return each.second.size() > latest_plans ? each.second.back().last_use : UINT64_MAX;
    };
    drop_last(std::ranges::min_element(sites_, {}, age)->second);
  }
  return entries.front().planned;
}

MemoryUse RecentPlans::memory() const {
  MemoryUse use;
  for (const auto& [site, entries] : sites_) {
    use.plans += entries.size();
    for (const Entry& entry : entries)
      use.working_bytes += entry.planned.program ? entry.planned.program->buffer_bytes() : 0;
  }
  return use;
}

void RecentPlans::charge_older(Entries& entries) {
  std::size_t rank = 0;
  std::size_t buffer_bytes = 0;
  for (Entry& entry : entries) {
    if (++rank <= latest_plans) continue;
    Program* const program = entry.planned.program.get();
    if (program) {
      buffer_bytes += program->buffer_bytes();
      if (rank > most_with_buffers || buffer_bytes > most_buffer_bytes) program->release_buffers();
    }
    if (entry.charged_bytes > 0) continue;
    entry.charged_bytes = sizeof entry + entry.premises.bytes() + bytes_of(entry.planned.plan) +
                          (program && !entry.brought_weights ? program->uploaded_bytes() : 0);
    charged_bytes_ += entry.charged_bytes;
  }
}

void RecentPlans::drop_last(Entries& entries) {
  charged_bytes_ -= entries.back().charged_bytes;
  entries.pop_back();
}

}  // namespace anygpu::detail

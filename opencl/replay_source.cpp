#include "replay_source.hpp"

#include <fmt/format.h>

#include "command_buffer.hpp"
#include "recordable_queue.hpp"
#include "replay_check.hpp"

namespace anygpu::detail::opencl {

std::unique_ptr<Replay> ReplaySource::record(Dispatches dispatches, cl_command_queue queue) {
  std::call_once(once_, [&] { record_ = first_that_works(); });
  if (!record_ || has_given_up_) return nullptr;
  try {
    return record_(dispatches, queue);
  } catch (const DeviceError&) {
    return nullptr;
  }
}

RecordFunction ReplaySource::first_that_works() const {
  // A driver on the CPU has no transfer of commands to save.
  if (backend_.capabilities().processor == Processor::cpu) return {};
  cl_device_id device = compiler_.device().handle;
  const std::pair<std::string_view, std::function<RecordFunction()>> extensions[] = {
      {"recordable queues", [&] { return recordable_queue_recorder(compiler_.context(), device); }},
      {"command buffers", [&] { return command_buffer_recorder(device); }}};
  for (const auto& [name, find] : extensions) {
    try {
      if (RecordFunction record = find(); record && passes_check(name, record)) return record;
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): launches can always go one by one.
    }
  }
  return {};
}

bool ReplaySource::passes_check(std::string_view extension, const RecordFunction& record) const {
  const DeviceInfo& info = backend_.capabilities().info;
  const std::string key = fmt::format("check of {} on {}", extension, info.name);
  if (verdicts_.load(key, info.driver)) return true;
  if (!replays_correctly(record, compiler_, backend_)) return false;
  verdicts_.store(key, {}, info.driver);
  return true;
}

}  // namespace anygpu::detail::opencl

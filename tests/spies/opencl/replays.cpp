// Qualcomm's recordable queues, which are imitated, and Khronos' command buffers, which are PoCL's own.
#include "replays.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "devices.hpp"

namespace spy {
namespace {

struct RecordedLaunch {
  cl_kernel kernel;
  std::vector<size_t> global;
  std::vector<size_t> local;
};

struct Recording {
  std::vector<RecordedLaunch> launches;
  bool has_ended = false;
};

std::mutex recordings_mutex;
/// Each recordable queue, with the recording that it is making, if any.
std::map<cl_command_queue, Recording*> recordable_queues;

/// The first recording is the one that anygpu checks the driver with.
bool fails_after_the_check(std::string_view role, std::atomic<int>& calls, int calls_of_check) {
  return acts_as(role) && ++calls > calls_of_check;
}

Recording* new_recording(cl_command_queue queue, cl_int* status) {
  const std::scoped_lock lock(recordings_mutex);
  const auto found = recordable_queues.find(queue);
  if (found == recordable_queues.end()) return refuse(CL_INVALID_COMMAND_QUEUE, status);
  if (found->second) return refuse(CL_INVALID_OPERATION, status);
  report("record");
  if (status) *status = CL_SUCCESS;
  return found->second = new Recording;
}

void detach(const Recording* recording) {
  const std::scoped_lock lock(recordings_mutex);
  for (auto& [queue, current] : recordable_queues) {
    if (current == recording) current = nullptr;
  }
}

cl_int end_recording(Recording* recording) {
  static std::atomic<int> calls;
  if (fails_after_the_check("full-recordings", calls, 1)) return CL_OUT_OF_RESOURCES;
  detach(recording);
  recording->has_ended = true;
  if (acts_as("unordered-replays")) std::ranges::reverse(recording->launches);
  return CL_SUCCESS;
}

cl_int release_recording(Recording* recording) {
  report("release recording");
  detach(recording);
  delete recording;
  return CL_SUCCESS;
}

cl_int enqueue_recording(cl_command_queue queue, Recording* recording, size_t arguments,
                         const void* /*arguments*/, size_t offsets, const void* /*offsets*/, size_t grids,
                         const void* /*grids*/, size_t groups, const void* /*groups*/, cl_uint waits,
                         const cl_event* /*wait_for*/, cl_event* event) {
  static std::atomic<int> calls;
  if (fails_after_the_check("failing-replays", calls, 2)) return CL_OUT_OF_RESOURCES;
  const bool is_imitated = arguments + offsets + grids + groups + waits == 0 && !event;
  if (!recording->has_ended || !is_imitated) return CL_INVALID_OPERATION;
  if (const std::scoped_lock lock(recordings_mutex); recordable_queues.contains(queue))
    return CL_INVALID_COMMAND_QUEUE;
  report("replay");
  for (const auto& [kernel, global, local] : recording->launches) {
    const cl_int status = driver.clEnqueueNDRangeKernel(queue, kernel, global.size(), nullptr, global.data(),
                                                        local.data(), 0, nullptr, nullptr);
    if (status != CL_SUCCESS) return status;
  }
  return CL_SUCCESS;
}

std::atomic<clEnqueueCommandBufferKHR_fn> real_enqueue_command_buffer;

cl_int enqueue_command_buffer(cl_uint count, cl_command_queue* queues, cl_command_buffer_khr buffer,
                              cl_uint waits, const cl_event* wait_for, cl_event* event) {
  static std::atomic<int> calls;
  if (fails_after_the_check("pending-replays", calls, 2)) return CL_INVALID_OPERATION;
  const cl_int status = real_enqueue_command_buffer.load()(count, queues, buffer, waits, wait_for, event);
  report(status == CL_SUCCESS ? "replay" : "refused replay");
  return status;
}

void* extension_function(cl_platform_id platform, const char* text) {
  const std::string_view name = text;
  if (acts_as("qualcomm")) {
    if (name == "clNewRecordingQCOM") return reinterpret_cast<void*>(new_recording);
    if (name == "clEndRecordingQCOM") return reinterpret_cast<void*>(end_recording);
    if (name == "clEnqueueRecordingQCOM") return reinterpret_cast<void*>(enqueue_recording);
    if (name == "clReleaseRecordingQCOM") return reinterpret_cast<void*>(release_recording);
  }
  void* function = driver.clGetExtensionFunctionAddressForPlatform(platform, text);
  if (!function || name != "clEnqueueCommandBufferKHR") return function;
  real_enqueue_command_buffer = reinterpret_cast<clEnqueueCommandBufferKHR_fn>(function);
  return reinterpret_cast<void*>(enqueue_command_buffer);
}

}  // namespace

void note_queue(cl_command_queue queue, bool is_recordable) {
  const std::scoped_lock lock(recordings_mutex);
  recordable_queues.erase(queue);
  if (is_recordable) recordable_queues[queue] = nullptr;
}

std::optional<cl_int> record_launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                    const size_t* global, const size_t* local, bool has_events) {
  const std::scoped_lock lock(recordings_mutex);
  const auto found = recordable_queues.find(queue);
  if (found == recordable_queues.end()) return std::nullopt;
  Recording* recording = found->second;
  if (!recording || !local || has_events) return CL_INVALID_OPERATION;
  if (recording->launches.size() == stand_in()->get<cl_uint>(recordable_queue_max_size_qcom))
    return CL_OUT_OF_RESOURCES;
  recording->launches.push_back({kernel, {global, global + axes}, {local, local + axes}});
  return CL_SUCCESS;
}

void intercept_replays(cl_icd_dispatch& layer) {
  layer.clGetExtensionFunctionAddressForPlatform = extension_function;
}

}  // namespace spy

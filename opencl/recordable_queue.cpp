#include "recordable_queue.hpp"

#include <algorithm>
#include <vector>

#include "extensions.hpp"

namespace anygpu::detail::opencl {
namespace {

// The numbers and the signatures are those of Qualcomm's cl_ext_qcom.h.
constexpr cl_device_info recordable_queue_max_size = 0x41DE;
constexpr cl_command_queue_properties queue_recordable = 1U << 30;

struct RecordableQueueApi {
  using Handle = struct OpaqueRecording*;

  Handle (*begin)(cl_command_queue, cl_int* status);
  cl_int (*end)(Handle);
  /// The four arrays would change the recorded arguments, offsets, grids and groups.
  cl_int (*enqueue)(cl_command_queue, Handle, std::size_t, const void*, std::size_t, const void*, std::size_t,
                    const void*, std::size_t, const void*, cl_uint wait_count, const cl_event*, cl_event*);
  cl_int (*release)(Handle);
};

/// As many of the driver's recordings as the dispatches need, since each holds only so many.
class RecordedQueue final : public Replay {
 public:
  RecordedQueue(const RecordableQueueApi& api, Dispatches dispatches, std::size_t most_in_piece,
                cl_command_queue recordable)
      : api_(api) {
    for (std::size_t first = 0; first < dispatches.size(); first += most_in_piece) {
      cl_int status = CL_SUCCESS;
      const Piece& piece = pieces_.emplace_back(api.begin(recordable, &status), api.release);
      check(status, "begin a recording");
      for (const Dispatch* dispatch :
           dispatches.subspan(first, std::min(most_in_piece, dispatches.size() - first)))
        dispatch->enqueue(recordable);
      check(api.end(piece.get()), "end a recording");
    }
  }

  bool enqueue(cl_command_queue queue) override {
    for (const Piece& piece : pieces_) {
      check(api_.enqueue(queue, piece.get(), 0, nullptr, 0, nullptr, 0, nullptr, 0, nullptr, 0, nullptr,
                         nullptr),
            "launch a recording");
    }
    return true;
  }

 private:
  using Piece = std::unique_ptr<std::remove_pointer_t<RecordableQueueApi::Handle>,
                                decltype(RecordableQueueApi::release)>;

  RecordableQueueApi api_;
  std::vector<Piece> pieces_;
};

}  // namespace

RecordFunction recordable_queue_recorder(cl_context context, cl_device_id device) {
  if (!has_extension(device, "cl_qcom_recordable_queues")) return {};
  RecordableQueueApi api{};
  const bool is_complete = load_extension(device, "clNewRecordingQCOM", api.begin) &&
                           load_extension(device, "clEndRecordingQCOM", api.end) &&
                           load_extension(device, "clEnqueueRecordingQCOM", api.enqueue) &&
                           load_extension(device, "clReleaseRecordingQCOM", api.release);
  const auto most_in_piece = property<cl_uint>(device, recordable_queue_max_size);
  if (!is_complete || most_in_piece == 0) return {};
  return [=](Dispatches dispatches, cl_command_queue /*queue*/) {
    // A queue of its own, so that threads can record at once, and a failure leaves nothing half recorded.
    const Owned<cl_command_queue> recordable =
        create("create a recordable queue", cl().CreateCommandQueue, context, device, queue_recordable);
    return std::make_unique<RecordedQueue>(api, dispatches, most_in_piece, recordable.get());
  };
}

}  // namespace anygpu::detail::opencl

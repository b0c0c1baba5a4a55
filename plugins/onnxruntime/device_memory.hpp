#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "anygpu/tensor.hpp"
#include "api.hpp"

namespace anygpu::ort {

/// What ONNX Runtime takes for the provider's device memory. It allocates before any session has chosen a
/// device, and adds offsets to addresses, which a GPU's buffers lack. So it is given the host's memory, and a
/// range whose values lie on a device is only the name of that tensor.
class DeviceMemory {
 public:
  DeviceMemory();
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  const OrtMemoryInfo* info() const { return info_; }
  OrtAllocator* allocator() { return &allocator_; }
  OrtDataTransferImpl* transfer() { return &transfer_; }

  /// The value as an input. One that is used again unchanged, as with IOBinding, stays on the device.
  Tensor tensor_of(Ort::ConstValue value, DataType type, const Device& device);
  /// Makes the value stand for a result.
  void assign(Ort::UnownedValue value, const Tensor& tensor);

 private:
  using Range = std::span<std::byte>;

  template <class Callbacks>
  struct Linked : Callbacks {
    DeviceMemory* owner;
  };

  struct Resident {
    std::size_t bytes;
    std::optional<Tensor> tensor;  ///< Empty if the range has its own values, and was read once.
  };

  void* allocate(std::size_t bytes);
  void release(void* start);
  bool holds(const OrtMemoryDevice* device) const;
  void copy(Ort::ConstValue from, Ort::UnownedValue to);
  std::optional<Resident> resident_at(Range range);
  void evict(Range range, bool is_overwritten);

  Ort::MemoryInfo info_;
  Linked<OrtAllocator> allocator_{};
  Linked<OrtDataTransferImpl> transfer_{};
  std::map<void*, std::size_t> allocations_;
  std::map<std::byte*, Resident> residents_;  ///< By their starts. No two overlap.
  std::mutex mutex_;
};

}  // namespace anygpu::ort

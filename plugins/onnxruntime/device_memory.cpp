#include "device_memory.hpp"

#include <algorithm>

#include "offload/offload.hpp"

namespace anygpu::ort {
namespace {

// Python's bind_output names a GPU by its number alone. This one is unlike that of any other provider's.
constexpr std::uint32_t no_vendor = 0;
constexpr std::uint32_t device_number = 1000;
constexpr std::align_val_t alignment{64};

const OrtEpApi& ep_api() noexcept { return *Ort::GetApi().GetEpApi(); }

std::span<std::byte> range_of(const OrtValue* tensor) {
  const Ort::ConstValue value(tensor);
  const auto* start = static_cast<const std::byte*>(value.GetTensorRawData());
  return {const_cast<std::byte*>(start), value.GetTensorSizeInBytes()};
}

}  // namespace

DeviceMemory::DeviceMemory()
    : info_("anygpu", OrtMemoryInfoDeviceType_GPU, no_vendor, device_number, OrtDeviceMemoryType_DEFAULT, 0,
            OrtDeviceAllocator) {
  using Allocator = Linked<OrtAllocator>;
  allocator_.owner = this;
  allocator_.version = ORT_API_VERSION;
  allocator_.Info = [](const OrtAllocator* self) {
    return static_cast<const Allocator*>(self)->owner->info();
  };
  allocator_.Alloc = allocator_.Reserve = [](OrtAllocator* self, std::size_t bytes) noexcept -> void* {
    try {
      return static_cast<Allocator*>(self)->owner->allocate(bytes);
    } catch (const std::exception&) {
      return nullptr;
    }
  };
  allocator_.Free = [](OrtAllocator* self, void* start) {
    static_cast<Allocator*>(self)->owner->release(start);
  };

  using Transfer = Linked<OrtDataTransferImpl>;
  transfer_.owner = this;
  transfer_.ort_version_supported = ORT_API_VERSION;
  transfer_.Release = [](OrtDataTransferImpl*) noexcept {};
  transfer_.CanCopy = [](const OrtDataTransferImpl* self, const OrtMemoryDevice* from,
                         const OrtMemoryDevice* to) noexcept {
    const DeviceMemory& memory = *static_cast<const Transfer*>(self)->owner;
    const auto is_reachable = [&](const OrtMemoryDevice* device) {
      return memory.holds(device) ||
             ep_api().MemoryDevice_GetDeviceType(device) == OrtMemoryInfoDeviceType_CPU;
    };
    return (memory.holds(from) || memory.holds(to)) && is_reachable(from) && is_reachable(to);
  };
  transfer_.CopyTensors = [](OrtDataTransferImpl* self, const OrtValue** from, OrtValue** to, OrtSyncStream**,
                             std::size_t count) noexcept {
    return catching([&] {
      for (std::size_t i = 0; i < count; ++i)
        static_cast<Transfer*>(self)->owner->copy(Ort::ConstValue(from[i]), Ort::UnownedValue(to[i]));
    });
  };
}

void* DeviceMemory::allocate(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return allocations_.emplace(operator new(bytes, alignment), bytes).first->first;
}

void DeviceMemory::release(void* start) {
  const std::scoped_lock lock(mutex_);
  const auto allocation = allocations_.extract(start);
  if (!allocation) return;
  auto* const first = static_cast<std::byte*>(start);
  residents_.erase(residents_.lower_bound(first), residents_.lower_bound(first + allocation.mapped()));
  operator delete(start, alignment);
}

bool DeviceMemory::holds(const OrtMemoryDevice* device) const {
  const OrtEpApi& api = ep_api();
  return api.MemoryDevice_AreEqual(device, api.MemoryInfo_GetMemoryDevice(info_));
}

/// Gives the range its own values back, unless it is about to be overwritten.
void DeviceMemory::evict(Range range, bool is_overwritten) {
  std::byte* const end = range.data() + range.size();
  auto next = residents_.lower_bound(range.data());
  if (next != residents_.begin() && std::prev(next)->first + std::prev(next)->second.bytes > range.data())
    --next;
  for (; next != residents_.end() && next->first < end; next = residents_.erase(next)) {
    const auto& [start, resident] = *next;
    const bool is_lost = is_overwritten && start >= range.data() && start + resident.bytes <= end;
    if (resident.tensor && !is_lost) detail::read_packed(*resident.tensor, {start, resident.bytes});
  }
}

/// If there is none of just this range, the range has its own values.
std::optional<DeviceMemory::Resident> DeviceMemory::resident_at(Range range) {
  const std::scoped_lock lock(mutex_);
  const auto found = residents_.find(range.data());
  if (found != residents_.end() && found->second.bytes == range.size()) return found->second;
  evict(range, false);
  return std::nullopt;
}

void DeviceMemory::copy(Ort::ConstValue from, Ort::UnownedValue to) {
  const Range source = range_of(from);
  const Range target = range_of(to);
  if (source.size() != target.size()) throw InputError("a tensor cannot be copied to one of another size");
  if (source.empty() || source.data() == target.data()) return;
  const std::optional<Resident> resident = resident_at(source);
  const bool is_on_device = resident && resident->tensor;
  if (holds(ep_api().Value_GetMemoryDevice(to))) {
    if (is_on_device) return assign(to, *resident->tensor);
    const std::scoped_lock lock(mutex_);
    evict(target, true);
  }
  if (is_on_device) return detail::read_packed(*resident->tensor, target);
  std::ranges::copy(source, target.begin());
}

Tensor DeviceMemory::tensor_of(Ort::ConstValue value, DataType type, const Device& device) {
  const Range range = range_of(value);
  const Shape shape = value.GetTensorTypeAndShapeInfo().GetShape();
  if (range.empty() || !holds(ep_api().Value_GetMemoryDevice(value)))
    return detail::from_packed(type, shape, range);
  const std::optional<Resident> resident = resident_at(range);
  if (resident && resident->tensor) {
    if (resident->tensor->type() == type && resident->tensor->shape() == shape) return *resident->tensor;
    detail::read_packed(*resident->tensor, range);
  }
  Tensor tensor = detail::from_packed(type, shape, range);
  const bool moves = resident && range.size() + spare_bytes <= device.info().max_buffer_bytes;
  if (moves) tensor = tensor.to(device);
  const std::scoped_lock lock(mutex_);
  residents_[range.data()] = {range.size(), moves ? std::optional(tensor) : std::nullopt};
  return tensor;
}

void DeviceMemory::assign(Ort::UnownedValue value, const Tensor& tensor) {
  const Range range = range_of(value);
  if (range.empty()) return;
  if (!holds(ep_api().Value_GetMemoryDevice(value))) return detail::read_packed(tensor, range);
  const std::scoped_lock lock(mutex_);
  evict(range, true);
  residents_[range.data()] = {range.size(), tensor};
}

}  // namespace anygpu::ort

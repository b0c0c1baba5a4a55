// The library's entry points, and the one device that it offers ONNX Runtime.
#include <algorithm>

#include "provider.hpp"

namespace anygpu::ort {
namespace {

class Factory : public OrtEpFactory {
 public:
  Factory() : OrtEpFactory{ORT_API_VERSION} {
    GetName = [](const OrtEpFactory*) noexcept { return provider_name; };
    GetVendor = [](const OrtEpFactory*) noexcept { return "anygpu"; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return std::uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return version().data(); };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
    GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* hardware, std::size_t count,
                             OrtEpDevice** devices, std::size_t most, std::size_t* offered) noexcept {
      *offered = 0;
      return catching([&] {
        if (count > 0 && most > 0) devices[(*offered)++] = own(self).device_among({hardware, count});
      });
    };
    CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*,
                  std::size_t, const OrtSessionOptions* options, const OrtLogger* logger,
                  OrtEp** provider) noexcept {
      return catching(
          [&] { *provider = std::make_unique<Provider>(options, logger, own(self).memory_).release(); });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept { delete static_cast<Provider*>(provider); };
    CreateAllocator = [](OrtEpFactory* self, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                         OrtAllocator** allocator) noexcept {
      return catching([&] { *allocator = own(self).memory_.allocator(); });
    };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
    CreateDataTransfer = [](OrtEpFactory* self, OrtDataTransferImpl** transfer) noexcept {
      return catching([&] { *transfer = own(self).memory_.transfer(); });
    };
  }

 private:
  static Factory& own(OrtEpFactory* self) { return *static_cast<Factory*>(self); }

  /// The option `device` chooses where a session runs, so the hardware matters only to ONNX Runtime's
  /// policies.
  OrtEpDevice* device_among(std::span<const OrtHardwareDevice* const> hardware) {
    const auto gpu =
        std::ranges::find(hardware, OrtHardwareDeviceType_GPU, Ort::GetApi().HardwareDevice_Type);
    const OrtEpApi& api = Ort::GetEpApi();
    OrtEpDevice* device = nullptr;
    Ort::ThrowOnError(
        api.CreateEpDevice(this, gpu == hardware.end() ? hardware[0] : *gpu, nullptr, nullptr, &device));
    Ort::ThrowOnError(api.EpDevice_AddAllocatorInfo(device, memory_.info()));
    return device;
  }

  DeviceMemory memory_;
};

}  // namespace
}  // namespace anygpu::ort

extern "C" {

ANYGPU_API OrtStatus* CreateEpFactories(const char* /*registered_name*/, const OrtApiBase* base,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                        std::size_t most, std::size_t* count) noexcept {
  *count = 0;
  const OrtApi* api = base->GetApi(ORT_API_VERSION);
  if (!api) return base->GetApi(1)->CreateStatus(ORT_EP_FAIL, "anygpu's provider needs a newer ONNX Runtime");
  Ort::InitApi(api);
  return anygpu::ort::catching([&] {
    if (most > 0) factories[0] = std::make_unique<anygpu::ort::Factory>().release();
    *count = std::min<std::size_t>(most, 1);
  });
}

ANYGPU_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) noexcept {
  delete static_cast<anygpu::ort::Factory*>(factory);
  return nullptr;
}
}

// The faults that only some drivers pay for. docs/devices.md also lists those that every kernel avoids.
#include "device/driver_faults.hpp"

#include "device/family.hpp"

namespace anygpu::detail {
namespace {

struct Fault {
  bool (*affects)(const DriverIdentity&, const DeviceInfo&);
  void (*avoid)(Capabilities&);
};

bool is_lavapipe(const DriverIdentity& driver, const DeviceInfo& info) {
  return driver.api == "vulkan" && info.name.find("llvmpipe") != std::string::npos;
}

constexpr Fault faults[] = {
    // lavapipe silently ends a work-item's loops after 65,535 iterations in all. Mesa,
    // LP_MAX_TGSI_LOOP_ITERATIONS.
    {is_lavapipe, [](Capabilities& capabilities) { capabilities.max_loop_iterations = 65000; }},
    // lavapipe's cooperative matrices crash unless its subgroups are 8 wide. Measured on 26.2.
    {is_lavapipe,
     [](Capabilities& capabilities) {
       if (capabilities.subgroup_size != 8) capabilities.f16_matrices = capabilities.byte_matrices = {};
     }},
    // PoCL compiles every kernel a second time when asked for a binary, as measured on 3.1. It is also taken
    // to build one program at a time.
    {[](const DriverIdentity&, const DeviceInfo& info) {
       return info.driver.starts_with("Portable Computing Language");
     },
     [](Capabilities& capabilities) {
       capabilities.caches_own_binaries = capabilities.compiles_in_turn = true;
     }},
    // Oclgrind corrupts its memory if two threads build programs at once. It also gets our corrected division
    // wrong, but its own is the host's, which is exact. Measured on 21.10.
    {[](const DriverIdentity&, const DeviceInfo& info) { return info.driver.starts_with("Oclgrind"); },
     [](Capabilities& capabilities) { capabilities.compiles_in_turn = capabilities.divides_exactly = true; }},
    // Early Adreno drivers let a texture read pass the barrier after a copy. ncnn, src/gpu.cpp.
    {[](const DriverIdentity& driver, const DeviceInfo&) {
       return driver.api == "vulkan" && driver.vendor == qualcomm_vendor &&
              driver.vulkan_version < std::array<std::uint32_t, 3>{1, 1, 87};
     },
     [](Capabilities& capabilities) { capabilities.max_texels = 0; }},
};

}  // namespace

Capabilities without_known_faults(Capabilities capabilities, const DriverIdentity& driver) {
  for (const auto& [affects, avoid] : faults) {
    if (affects(driver, capabilities.info)) avoid(capabilities);
  }
  return capabilities;
}

}  // namespace anygpu::detail

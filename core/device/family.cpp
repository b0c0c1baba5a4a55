#include "device/family.hpp"

#include <utility>

namespace anygpu::detail {
namespace {

// Vulkan reports the PCI vendor id, but OpenCL need not: Arm's driver gives the id of the GPU, and some of
// Qualcomm's give other numbers. So names come first.
constexpr std::pair<std::string_view, Processor> telling_names[] = {
    {"Mali", Processor::mali},          {"Immortalis", Processor::mali},   {"Adreno", Processor::adreno},
    {"QUALCOMM", Processor::adreno},    {"Qualcomm", Processor::adreno},   {"NVIDIA", Processor::desktop_gpu},
    {"Radeon", Processor::desktop_gpu}, {"Intel", Processor::desktop_gpu}, {"Apple", Processor::desktop_gpu},
};

constexpr std::pair<std::uint32_t, Processor> pci_vendors[] = {
    {0x13B5, Processor::mali},        {qualcomm_vendor, Processor::adreno},
    {0x10DE, Processor::desktop_gpu},  // NVIDIA
    {0x1002, Processor::desktop_gpu},  // AMD
    {0x8086, Processor::desktop_gpu},  // Intel
};

}  // namespace

Processor gpu_family(std::uint32_t vendor, std::string_view names, bool is_discrete) {
  for (const auto& [name, family] : telling_names) {
    if (names.find(name) != names.npos) return family;
  }
  for (const auto& [id, family] : pci_vendors) {
    if (vendor == id) return family;
  }
  return is_discrete ? Processor::desktop_gpu : Processor::unknown;
}

std::string family_name(Processor processor) {
  switch (processor) {
    case Processor::cpu: return "cpu";
    case Processor::mali: return "mali";
    case Processor::adreno: return "adreno";
    case Processor::desktop_gpu: return "desktop";
    case Processor::unknown: break;
  }
  return "unknown";
}

}  // namespace anygpu::detail

// Stands before the Vulkan loader, and reports on standard error what is asked of the driver, unless
// SPY_QUIET is 1. SPY_ACTS_AS is a comma-separated list of roles, which make lavapipe seem like another
// driver:
//
//   nvidia, amd, amd-apu, phone
//                   a stand-in: it reports what a real driver does (identities.cpp), its memory behaves as
//                   reported, its shaders take the liberties that Vulkan allows, and a broken rule aborts.
//                   SPY_HEAP_MIB sets the size of its device-local heaps
//   garbage         new memory, and the range of a newly bound buffer, is full of 0xff, as in a stand-in
//   portability     like MoltenVK, it is listed and opened only for those who ask for portability
//   broken          its device cannot be opened
//   no-timestamps   its queues have no valid timestamp bits
//   narrow-clock    timestamps have 36 bits and a period of 4 ns, lie 1,000 ticks apart, and wrap at once
//   statistics      it offers pipeline statistics
#include "spy.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace spy {
namespace {

/// The loader exports each core function, in a form that serves every instance and device.
PFN_vkVoidFunction exported(const char* name) {
  static void* const loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<PFN_vkVoidFunction>(dlsym(loader, name));
}

std::mutex extension_functions_mutex;
std::map<std::string, PFN_vkVoidFunction> extension_functions;

PFN_vkVoidFunction get_device_function(VkDevice device, const char* name);

const Hook* hook_for(std::string_view name) {
  static const auto hooks = [] {
    std::map<std::string_view, Hook> by_name;
    for (const std::vector<Hook>& part : {{HOOK(vkGetDeviceProcAddr, get_device_function, always)},
                                          command_hooks(),
                                          device_hooks(),
                                          memory_hooks(),
                                          profile_hooks(),
                                          property_hooks(),
                                          queue_hooks(),
                                          shader_hooks()}) {
      for (const Hook& hook : part) by_name.emplace(hook.name, hook);
    }
    return by_name;
  }();
  const auto found = hooks.find(name);
  return found != hooks.end() && found->second.applies() ? &found->second : nullptr;
}

PFN_vkVoidFunction intercepted(const char* name, PFN_vkVoidFunction function) {
  const Hook* hook = hook_for(name);
  if (!hook) return function;
  const bool is_invented = hook->name.starts_with("vkGetPipelineExecutable");
  if (!function) return is_invented ? hook->function : nullptr;
  const std::scoped_lock lock(extension_functions_mutex);
  if (!exported(name)) extension_functions[name] = function;
  return hook->function;
}

PFN_vkVoidFunction get_device_function(VkDevice device, const char* name) {
  return intercepted(name, ORIGINAL(vkGetDeviceProcAddr)(device, name));
}

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace

PFN_vkVoidFunction original(const char* name) {
  if (const PFN_vkVoidFunction core = exported(name)) return core;
  const std::scoped_lock lock(extension_functions_mutex);
  return extension_functions.at(name);
}

bool acts_as(std::string_view role) {
  return (',' + setting("SPY_ACTS_AS") + ',').find(',' + std::string(role) + ',') != std::string::npos;
}

void report(std::string_view what, std::string_view detail) {
  if (setting("SPY_QUIET") == "1") return;
  std::fprintf(stderr, "spy: %s\n", std::string(what).append(detail).c_str());
}

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "spy: error: %s\n", rule);
  std::abort();
}

}  // namespace spy

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  return spy::intercepted(name, ORIGINAL(vkGetInstanceProcAddr)(instance, name));
}

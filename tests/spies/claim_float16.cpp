// Mesa's driver for Mali does not offer float16 arithmetic, though its compiler has it. This driver wraps the
// one that WRAPPED_DRIVER names and claims the feature, so that the instructions can be counted. Nothing is
// executed.
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <cstdlib>
#include <string_view>

namespace {

PFN_vkGetPhysicalDeviceFeatures2 own_features;
PFN_vkCreateDevice own_create_device;

template <class Function>
Function* wrapped(const char* name) {
  static void* const driver = dlopen(std::getenv("WRAPPED_DRIVER"), RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(driver, name));
}

void set_float16(const void* chain, VkBool32 value) {
  for (auto* link = static_cast<VkBaseOutStructure*>(const_cast<void*>(chain)); link; link = link->pNext) {
    if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES)
      reinterpret_cast<VkPhysicalDeviceShaderFloat16Int8Features*>(link)->shaderFloat16 = value;
  }
}

void get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  own_features(physical, features);
  set_float16(features, VK_TRUE);
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  set_float16(info, VK_FALSE);
  return own_create_device(physical, info, allocator, device);
}

template <class Function>
PFN_vkVoidFunction replace(PFN_vkVoidFunction found, Function& kept, Function replacement) {
  kept = reinterpret_cast<Function>(found);
  return reinterpret_cast<PFN_vkVoidFunction>(replacement);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the loader looks for these names.
extern "C" VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t* version) {
  return wrapped<VkResult(uint32_t*)>(__func__)(version);
}

extern "C" PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char* name) {
  const PFN_vkVoidFunction found =
      wrapped<PFN_vkVoidFunction(VkInstance, const char*)>(__func__)(instance, name);
  const std::string_view asked = name;
  if (found && asked == "vkGetPhysicalDeviceFeatures2") return replace(found, own_features, get_features);
  if (found && asked == "vkCreateDevice") return replace(found, own_create_device, create_device);
  return found;
}
// NOLINTEND(readability-identifier-naming)

// What the parts of the Vulkan spy share. spy.cpp lists the roles.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#include <algorithm>
#include <string_view>
#include <vector>

/// The function that a hook stands before.
#define ORIGINAL(name) reinterpret_cast<PFN_##name>(spy::original(#name))

#define HOOK(name, function, applies) \
  spy::Hook { #name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_##name>(function)), applies }

namespace spy {

struct Hook {
  std::string_view name;
  PFN_vkVoidFunction function;
  bool (*applies)();
};

std::vector<Hook> command_hooks();
std::vector<Hook> device_hooks();
std::vector<Hook> memory_hooks();
std::vector<Hook> profile_hooks();
std::vector<Hook> property_hooks();
std::vector<Hook> queue_hooks();
std::vector<Hook> shader_hooks();

PFN_vkVoidFunction original(const char* name);

bool acts_as(std::string_view role);
inline bool always() { return true; }

void report(std::string_view what, std::string_view detail = "");

/// Aborts if a rule of Vulkan is broken. An error code would not do, since a fallback could hide it.
void require(bool holds, const char* rule);

/// Answers a query that is asked once for the count and once for the items.
template <class Item>
VkResult enumerate(const std::vector<Item>& all, uint32_t* count, Item* items) {
  *count = items ? std::min<size_t>(*count, all.size()) : all.size();
  if (items) std::copy_n(all.begin(), *count, items);
  return *count < all.size() ? VK_INCOMPLETE : VK_SUCCESS;
}

/// The structure of the given type among those that extend `head`, or null.
template <class Structure>
Structure* chained(const void* head, VkStructureType type) {
  VkBaseOutStructure* link = static_cast<const VkBaseOutStructure*>(head)->pNext;
  while (link && link->sType != type) link = link->pNext;
  return reinterpret_cast<Structure*>(link);
}

}  // namespace spy

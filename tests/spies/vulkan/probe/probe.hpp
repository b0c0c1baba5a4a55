#pragma once

#define VK_NO_PROTOTYPES
#include <gtest/gtest.h>
#include <vulkan/vulkan.h>

#include <functional>
#include <string>
#include <vector>

/// A Vulkan function, as the spy gives it to a Probe.
#define VK(probe, name) reinterpret_cast<PFN_##name>((probe).function(#name))

/// The operands and results of probe.comp.
struct Row {
  float a, b, c;
  float quotient, product, fused, negated, halved, is_nan, is_inf, is_less;
  float sqrt, exp, exp2, log, log2, sin, cos, atan, tanh, pow;
};

struct Request {
  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures features;
  uint32_t queues = 1;
};

/// An instance and a device, opened through the spy in the given roles.
class Probe {
 public:
  explicit Probe(const char* roles, bool asks_for_portability = false);
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  PFN_vkVoidFunction function(const char* name) const;
  VkResult open(const Request& request = {});

  VkResult try_allocate(uint32_t type, VkDeviceSize size);
  VkDeviceMemory allocate(uint32_t type, VkDeviceSize size);
  void free_memory();
  void* map(VkDeviceMemory memory) const;
  VkBuffer bind(VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size);

  VkCommandBuffer begin();
  void finish(VkCommandBuffer commands) const;

  /// Runs a variant of probe.comp. The memory type must be coherent.
  std::vector<Row> run(const std::string& variant, std::vector<Row> rows, uint32_t type);
  VkShaderModule compile(const std::string& variant);

  VkInstance instance{};
  VkPhysicalDevice physical{};
  VkDevice device{};

 private:
  template <class Info, class Handle, class Destroy>
  Handle create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                Destroy destroy, const Info& info);

  std::vector<VkDeviceMemory> memories_;
  std::vector<std::function<void()>> destructors_;
};

/// What the spy reports during `action`.
std::string reports_of(const std::function<void()>& action);

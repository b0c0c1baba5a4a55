#include <cstring>
#include <set>
#include <thread>

#include "probe.hpp"

namespace {

TEST(Devices, EachStandInHasItsOwnIdentityInBothQueries) {
  std::set<std::string> names, caches;
  for (const char* role : {"", "nvidia", "amd", "amd-apu", "garbage,phone"}) {
    const Probe probe(role);
    VkPhysicalDeviceProperties plain{};
    VkPhysicalDeviceProperties2 extended{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    VK(probe, vkGetPhysicalDeviceProperties)(probe.physical, &plain);
    VK(probe, vkGetPhysicalDeviceProperties2)(probe.physical, &extended);
    EXPECT_STREQ(plain.deviceName, extended.properties.deviceName);
    EXPECT_NE(std::strstr(plain.deviceName, "llvmpipe"), nullptr);
    EXPECT_TRUE(names.emplace(plain.deviceName).second) << role;
    EXPECT_TRUE(caches.emplace(plain.pipelineCacheUUID, plain.pipelineCacheUUID + VK_UUID_SIZE).second)
        << role;
  }
}

TEST(Devices, APortableDriverMustBeAskedFor) {
  EXPECT_EQ(Probe("portability").physical, nullptr);
  Probe probe("portability", true);
  EXPECT_EQ(probe.open(), VK_ERROR_INITIALIZATION_FAILED);
  EXPECT_EQ(probe.open({{"VK_KHR_portability_subset"}}), VK_SUCCESS);
}

TEST(Devices, OpeningFailsIfBrokenOrAskedForTooMuch) {
  EXPECT_EQ(Probe("nvidia,broken").open(), VK_ERROR_INITIALIZATION_FAILED);
  Probe phone("phone");
  EXPECT_EQ(phone.open({.features = {.shaderFloat64 = VK_TRUE}}), VK_ERROR_FEATURE_NOT_PRESENT);
  EXPECT_EQ(phone.open({{VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME}}), VK_ERROR_EXTENSION_NOT_PRESENT);
  EXPECT_DEATH(phone.open({.queues = 3}), "queues that do not exist");
}

TEST(Devices, ShadersAndDispatchesMustKeepToWhatWasEnabled) {
  Probe probe("phone");
  probe.open();
  EXPECT_DEATH(probe.compile("DOUBLES"), "shaderFloat64");
  EXPECT_DEATH(probe.compile("LONGS"), "shaderInt64");
  EXPECT_DEATH(probe.compile("PRESERVING"), "VK_KHR_shader_float_controls");
  EXPECT_DEATH(probe.compile("WIDE"), "group is too large");
  EXPECT_DEATH(probe.compile("SHARING"), "too much shared memory");
  EXPECT_DEATH(VK(probe, vkCmdDispatch)(probe.begin(), 65537, 1, 1), "too many groups");
}

TEST(Devices, ThreadsCanEachUseAQueue) {
  constexpr uint32_t queues = 16;
  Probe probe("nvidia");
  ASSERT_EQ(probe.open({.queues = queues}), VK_SUCCESS);
  const auto use = [&](uint32_t index) {
    VkQueue queue{};
    VK(probe, vkGetDeviceQueue)(probe.device, 0, index, &queue);
    const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence{};
    VK(probe, vkCreateFence)(probe.device, &info, nullptr, &fence);
    for (int i = 0; i < 50; ++i) {
      VK(probe, vkQueueSubmit)(queue, 0, nullptr, fence);
      EXPECT_EQ(VK(probe, vkWaitForFences)(probe.device, 1, &fence, VK_TRUE, UINT64_MAX), VK_SUCCESS);
      VK(probe, vkResetFences)(probe.device, 1, &fence);
    }
    VK(probe, vkDestroyFence)(probe.device, fence, nullptr);
  };
  EXPECT_DEATH(use(queues), "not opened with this queue");
  std::vector<std::jthread> threads(queues);
  for (uint32_t i = 0; i < queues; ++i) threads[i] = std::jthread(use, i);
}

TEST(Reports, CallsAreReported) {
  Probe probe("amd");
  probe.open();
  const auto work = [&] {
    probe.allocate(3, 4);
    probe.finish(probe.begin());
    probe.free_memory();
  };
  EXPECT_EQ(reports_of(work), "spy: allocate type 3\nspy: submit\nspy: idle\nspy: free\n");
}

TEST(Reports, ABarrierAfterACopyMustCoverUniforms) {
  Probe probe("");
  probe.open();
  const auto after_a_copy = [&](VkAccessFlags reads) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                  reads};
    const auto record = VK(probe, vkCmdPipelineBarrier);
    return reports_of([&] {
      record(probe.begin(), VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1,
             &barrier, 0, nullptr, 0, nullptr);
    });
  };
  EXPECT_EQ(after_a_copy(VK_ACCESS_SHADER_READ_BIT), "spy: hazard\n");
  EXPECT_EQ(after_a_copy(VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT), "");
}

}  // namespace

#include <algorithm>

#include "probe.hpp"

namespace {

constexpr uint32_t garbage = 0xffffffff;

// The phone's types.
constexpr uint32_t unmappable = 0, coherent = 1, incoherent = 2;

VkMappedMemoryRange range_of(VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size) {
  return {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, nullptr, memory, offset, size};
}

TEST(Memory, NewMemoryAndNewBuffersHoldGarbage) {
  for (const auto& [role, type] : {std::pair{"garbage", 0U}, {"phone", coherent}, {"phone", incoherent}}) {
    Probe probe(role);
    probe.open();
    VkDeviceMemory memory = probe.allocate(type, 256);
    auto* words = static_cast<uint32_t*>(probe.map(memory));
    EXPECT_EQ(std::count(words, words + 64, garbage), 64);
    std::fill_n(words, 64, 0);
    probe.bind(memory, 64, 128);
    EXPECT_EQ(std::count(words, words + 64, garbage), 32);
    EXPECT_EQ(std::count(words + 16, words + 48, garbage), 32);
  }
}

TEST(Memory, OnlyVisibleTypesCanBeMapped) {
  Probe probe("phone");
  probe.open();
  EXPECT_EQ(probe.map(probe.allocate(unmappable, 64)), nullptr);
}

TEST(Memory, AnIncoherentTypeNeedsFlushesOfWholeAtoms) {
  Probe probe("phone");
  probe.open();
  VkDeviceMemory memory = probe.allocate(incoherent, 192);
  VkBuffer third_atom = probe.bind(memory, 128, 64);
  auto* words = static_cast<uint32_t*>(probe.map(memory));
  words[0] = words[16] = 1;
  const VkMappedMemoryRange first_atom = range_of(memory, 0, 64), all = range_of(memory, 0, VK_WHOLE_SIZE);
  VK(probe, vkFlushMappedMemoryRanges)(probe.device, 1, &first_atom);
  VkCommandBuffer commands = probe.begin();
  VK(probe, vkCmdFillBuffer)(commands, third_atom, 0, 64, 2);
  probe.finish(commands);
  EXPECT_EQ(words[32], garbage);

  VK(probe, vkInvalidateMappedMemoryRanges)(probe.device, 1, &all);
  EXPECT_EQ(words[0], 1);
  EXPECT_EQ(words[16], garbage);
  EXPECT_EQ(words[32], 2);
  const VkMappedMemoryRange half_an_atom = range_of(memory, 0, 32);
  EXPECT_DEATH(VK(probe, vkFlushMappedMemoryRanges)(probe.device, 1, &half_an_atom), "splits an atom");
}

TEST(Memory, EachHeapFillsByItself) {
  setenv("SPY_HEAP_MIB", "1", 1);
  Probe probe("amd-apu");
  probe.open();
  probe.allocate(0, 1 << 20);
  EXPECT_EQ(probe.try_allocate(0, 1), VK_ERROR_OUT_OF_DEVICE_MEMORY);
  EXPECT_EQ(probe.try_allocate(2, 1 << 20), VK_SUCCESS);
  EXPECT_EQ(probe.try_allocate(1, 2 << 20), VK_SUCCESS);
  probe.free_memory();
  EXPECT_EQ(probe.try_allocate(0, 1 << 20), VK_SUCCESS);
  unsetenv("SPY_HEAP_MIB");
}

TEST(Memory, AllocationsRunOut) {
  Probe probe("nvidia");
  probe.open();
  for (int i = 0; i < 4096; ++i) probe.allocate(1, 4);
  EXPECT_EQ(probe.try_allocate(1, 4), VK_ERROR_TOO_MANY_OBJECTS);
  probe.free_memory();
  EXPECT_EQ(probe.try_allocate(1, 4), VK_SUCCESS);
}

TEST(Memory, BuffersMustBeAlignedAndFit) {
  Probe probe("nvidia");
  probe.open();
  VkDeviceMemory memory = probe.allocate(1, 512);
  EXPECT_DEATH(probe.bind(memory, 64, 64), "misaligned");
  EXPECT_DEATH(probe.bind(memory, 256, 512), "beyond its memory");
}

}  // namespace

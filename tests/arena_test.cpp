// Where the arena puts arrays, among them those that are read as textures of whole buffers.
#include <algorithm>
#include <random>

#include "memory/arena.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

struct TexturedNetwork {
  std::vector<Lifetime> lifetimes;
  TextureRules rules;

  void reads_as_texture(std::size_t read, std::size_t written) {
    rules.arrays.push_back(read);
    rules.rivals.emplace_back(read, written);
  }
};

/// Each step writes one array. It reads an earlier one, as a texture in three cases out of four.
TexturedNetwork random_textured_network(unsigned seed, std::size_t steps, std::size_t longest) {
  std::mt19937 random(seed);
  TexturedNetwork network{.rules = {.most_bytes = std::size_t{64} * 256}};
  for (std::size_t step = 0; step < steps; ++step) {
    network.lifetimes.push_back({(random() % 40 + 1) * 256, step, step});
    if (step == 0) continue;
    const std::size_t read = step - 1 - random() % std::min(step, longest);
    network.lifetimes[read].last = step;
    if (random() % 4 != 0) network.reads_as_texture(read, step);
    // As the parts of a concatenation do, it may also write into an older array.
    if (read + 1 < step && random() % 8 == 0) {
      network.lifetimes[read + 1].last = step;
      network.reads_as_texture(read, read + 1);
    }
  }
  return network;
}

void expect_the_rules_kept(const TexturedNetwork& network, std::size_t chunk_limit) {
  const auto& [lifetimes, rules] = network;
  const auto [places, chunk_bytes] = plan_arena(lifetimes, chunk_limit, rules);
  EXPECT_LE(std::ranges::max(chunk_bytes), chunk_limit);
  for (const std::size_t index : rules.arrays)
    ASSERT_LE(places[index].offset + lifetimes[index].bytes, rules.most_bytes);
  for (const auto& [read, written] : rules.rivals) ASSERT_NE(places[read].chunk, places[written].chunk);
  for (std::size_t a = 0; a < lifetimes.size(); ++a) {
    const std::size_t end = places[a].offset + lifetimes[a].bytes;
    ASSERT_LE(end, chunk_bytes[places[a].chunk]);
    for (std::size_t b = a + 1; b <= lifetimes[a].last && b < lifetimes.size(); ++b) {
      ASSERT_TRUE(places[a].chunk != places[b].chunk || end <= places[b].offset ||
                  places[b].offset + lifetimes[b].bytes <= places[a].offset);
    }
  }
}

void expect_a_sound_plan(std::size_t count, std::size_t longest) {
  std::mt19937 random(1);
  TexturedNetwork network;
  for (std::size_t step = 0; step < count; ++step)
    network.lifetimes.push_back({(random() % 40 + 1) * 256, step, step + random() % longest});
  EXPECT_GT(plan_arena(network.lifetimes, 20000).chunk_bytes.size(), 1U);
  expect_the_rules_kept(network, 20000);
}

TEST(Arena, LiveArraysNeverOverlapNorLeaveTheirChunk) {
  expect_a_sound_plan(300, 9);
  expect_a_sound_plan(3000, 1500);
}

TEST(Arena, ACrowdsMemoryJoinsUpAgainForOneLargeArray) {
  std::vector<Lifetime> lifetimes{{4000, 2000, 2000}};
  for (std::size_t i = 0; i < 1000; ++i) lifetimes.push_back({4, i, 1000 + i * 7 % 1000});
  EXPECT_THAT(plan_arena(lifetimes, 1 << 20).chunk_bytes, testing::ElementsAre(4000));
}

TEST(Arena, AChainNeedsOnlyTwoArrays) {
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(50);
  for (std::size_t step = 0; step < 50; ++step) lifetimes.push_back({1024, step, step + 1});
  EXPECT_THAT(plan_arena(lifetimes, 1 << 20).chunk_bytes, testing::ElementsAre(2048));
}

TEST(Arena, ChainsThatDefeatOneOrderStillFitTheirLargestPair) {
  EXPECT_THAT(plan_arena({{{4, 0, 1}, {3, 1, 2}, {3, 2, 3}, {4, 3, 4}}}, 99).chunk_bytes,
              testing::ElementsAre(7));
  EXPECT_THAT(plan_arena({{{3, 0, 1}, {1, 1, 2}, {4, 2, 3}, {1, 3, 4}}}, 99).chunk_bytes,
              testing::ElementsAre(5));
}

TEST(TextureArena, TexturesStayInReachAndApartFromWhatTheirReadersWrite) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    expect_the_rules_kept(random_textured_network(seed, 100, 1 + seed), seed % 2 == 0 ? 1 << 30 : 20000);
  }
  expect_the_rules_kept(random_textured_network(0, 3000, 1500), 1 << 30);
}

TEST(TextureArena, ALongChainAlternatesBetweenTwoChunks) {
  TexturedNetwork chain{.rules = {.most_bytes = 1 << 20}};
  for (std::size_t step = 0; step < 50000; ++step) {
    chain.lifetimes.push_back({step % 2 == 0 ? 1024U : 256U, step, step + 1});
    if (step > 0) chain.reads_as_texture(step - 1, step);
  }
  EXPECT_THAT(plan_arena(chain.lifetimes, 1 << 20, chain.rules).chunk_bytes, testing::ElementsAre(1024, 256));
}

TEST(TextureArena, AnArrayFillsAnIdleChunkBeforeItEnlargesAnother) {
  TexturedNetwork network{{{8, 0, 1}, {8, 1, 1}, {8, 2, 2}, {8, 2, 2}}, {.most_bytes = 99}};
  network.reads_as_texture(0, 1);
  EXPECT_THAT(plan_arena(network.lifetimes, 99, network.rules).chunk_bytes, testing::ElementsAre(8, 8));
}

TEST(TextureArena, OnlyTexturesAreHeldToTheirReach) {
  const std::vector<Lifetime> lifetimes{{8, 0, 0}, {8, 0, 0}, {8, 0, 0}};
  EXPECT_THAT(plan_arena(lifetimes, 99, {.most_bytes = 8, .arrays = {0}}).chunk_bytes,
              testing::ElementsAre(24));
  EXPECT_THAT(plan_arena(lifetimes, 99, {.most_bytes = 8, .arrays = {0, 1}}).chunk_bytes,
              testing::ElementsAre(16, 8));
}

}  // namespace
}  // namespace anygpu::detail

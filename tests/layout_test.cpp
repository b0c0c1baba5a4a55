#include "ir/layout.hpp"

#include <algorithm>
#include <random>

#include "memory/arena.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

Shape offsets_of(const Layout& layout) {
  Shape offsets = all_axes(layout.count());
  for (Index& position : offsets) position = layout.offset_of(position);
  return offsets;
}

Shape random_factors(Index count, std::mt19937& random) {
  Shape shape;
  while (count > 1) {
    const auto size = static_cast<Index>(random() % 6 + 1);
    if (count % size != 0) continue;
    shape.push_back(size);
    count /= size;
  }
  return shape;
}

TEST(Layout, ReshapingAndCoalescingKeepTheWalk) {
  std::mt19937 random(1);
  int views = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Shape shape = random_factors(120, random);
    Shape order = all_axes(std::ssize(shape));
    std::shuffle(order.begin() + static_cast<Index>(random() % order.size()), order.end(), random);
    Layout layout = Layout::dense(shape, order);
    if (trial % 3 == 0) layout = layout.sliced(0, shape[0] - 1, shape[0], -1);

    EXPECT_EQ(offsets_of(layout.coalesced()), offsets_of(layout));
    if (const auto reshaped = layout.reshaped(random_factors(120, random))) {
      EXPECT_EQ(offsets_of(*reshaped), offsets_of(layout));
      ++views;
    } else {
      EXPECT_FALSE(layout.is_row_major());
    }
  }
  EXPECT_GT(views, 500);
}

TEST(Shape, RefusesSizesThatOverflow) {
  EXPECT_THROW(element_count({Index{1} << 40, Index{1} << 40, 0}), UnsupportedError);
  EXPECT_THROW(element_count({2, -1}), ModelError);
}

void expect_a_sound_plan(std::size_t count, std::size_t longest) {
  std::mt19937 random(1);
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(count);
  for (std::size_t step = 0; step < count; ++step)
    lifetimes.push_back({(random() % 40 + 1) * 256, step, step + random() % longest});
  const ArenaPlan plan = plan_arena(lifetimes, 20000);
  EXPECT_GT(plan.chunk_bytes.size(), 1U);
  EXPECT_LE(std::ranges::max(plan.chunk_bytes), 20000U);
  for (std::size_t a = 0; a < lifetimes.size(); ++a) {
    const auto [chunk, offset] = plan.places[a];
    EXPECT_LE(offset + lifetimes[a].bytes, plan.chunk_bytes[chunk]);
    for (std::size_t b = a + 1; b <= lifetimes[a].last && b < lifetimes.size(); ++b) {
      const auto [other_chunk, other] = plan.places[b];
      EXPECT_TRUE(chunk != other_chunk || offset + lifetimes[a].bytes <= other ||
                  other + lifetimes[b].bytes <= offset);
    }
  }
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

}  // namespace
}  // namespace anygpu::detail

#include "ir/layout.hpp"

#include <algorithm>
#include <random>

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

}  // namespace
}  // namespace anygpu::detail

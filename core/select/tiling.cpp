#include "select/tiling.hpp"

#include <algorithm>

namespace anygpu::detail {
namespace {

int power_of_two_from(Index least, int most) {
  return static_cast<int>(next_power_of_two(std::clamp<Index>(least, 1, most)));
}

Index count_of(const Product& product, Index rows, Index columns) {
  return product.batches * ceil_div(product.rows, rows) * ceil_div(product.columns, columns);
}

/// Whether parts of this size would compute much that is not stored.
bool is_wasteful(const Product& product, Index rows, Index columns) {
  return 5 * round_up(product.rows, rows) * round_up(product.columns, columns) >
         6 * product.rows * product.columns;
}

/// Teams come before smaller tiles, which would load more for each multiply-add.
void fill_device(Tiles& tiles, const Product& product, Index k_unit, const Tuning& tuning) {
  constexpr Index shortest_share = 16;  // Adding up shorter ones would cost more than the split gains.
  const auto is_too_few = [&] {
    return count_of(product, tiles.rows, Index{tiles.vectors} * tuning.lanes) * tiles.teams <
           tuning.items_to_fill_device;
  };
  const int most_teams = std::min(tuning.largest_group / 4, 32);
  while (is_too_few() && tiles.teams < most_teams &&
         product.k_per_tap >= Index{2} * tiles.teams * std::max(k_unit, shortest_share / product.taps))
    tiles.teams *= 2;
  while (is_too_few() && tiles.rows * tiles.vectors > 2) {
    if (tiles.vectors % 2 == 0) {
      tiles.vectors /= 2;
    } else if (tiles.rows > 1) {
      tiles.rows = (tiles.rows + 1) / 2;
    } else {
      break;
    }
  }
}

/// Shapes a team of about so many members.
void arrange(Tiles& tiles, int members, const Product& product, const Tuning& tuning) {
  const Index tile_columns = Index{tiles.vectors} * tuning.lanes;
  const auto panel_tiles = static_cast<int>(product.panel_width / tile_columns);
  constexpr int cache_line_tiles = 8;
  constexpr int least_group = 64;
  const int most_down = tiles.rows == 1 ? power_of_two_from(product.rows, members) : members;
  tiles.across = std::min({panel_tiles, cache_line_tiles, std::max(members / 2, 1)});
  while (tiles.across > 2 && is_wasteful(product, 1, tiles.across * tile_columns)) tiles.across /= 2;
  tiles.down = std::min(members / tiles.across, most_down);
  while (tuning.items_to_fill_device > 0 && tiles.across * tiles.down * tiles.teams > tuning.group_size &&
         tiles.down > 1 && is_wasteful(product, Index{tiles.down} * tiles.rows, 1))
    tiles.down /= 2;
  if (tiles.down == most_down) tiles.across = std::min(panel_tiles, members / tiles.down);
  // A core runs whole groups, so a few wide ones would leave the others idle.
  while (tiles.across > 2 && tiles.group_size() > least_group &&
         count_of(product, Index{tiles.down} * tiles.rows, tiles.across * tile_columns) < tuning.least_blocks)
    tiles.across /= 2;
}

/// A block in units of the device's matrices.
struct MatrixBlock {
  int rows;
  int columns;
  int steps;  ///< Along K, in a slice.
  int down;
  int across;
  int teams;
};

/// Largest first.
constexpr MatrixBlock matrix_blocks[] = {
    {8, 8, 2, 2, 2, 1}, {4, 4, 4, 2, 2, 2}, {2, 2, 16, 1, 1, 8}, {1, 1, 16, 1, 1, 8}};

/// Empty if the device cannot run it.
std::optional<Block> sized(MatrixBlock form, const Product& product, bool of_bytes,
                           const Capabilities& device) {
  const MatrixShape shape = of_bytes ? device.byte_matrices : device.f16_matrices;
  const int step = of_bytes ? shape.depth / 4 : shape.depth;
  const int unit = of_bytes ? 4 : 8;
  form.steps = power_of_two_from(ceil_div(product.taps * product.k_per_tap, step), form.steps);
  form.steps = std::max(form.steps, unit / step);
  Block block{.rows = form.rows * shape.rows,
              .columns = form.columns * shape.columns,
              .slice = form.steps * step,
              .down = form.down,
              .across = form.across,
              .teams = std::min(form.teams, form.steps)};
  const auto count_items = [&] { return block.down * block.across * block.teams * device.subgroup_size; };
  // Every item fetches the same number of units.
  const auto fetches_evenly = [&] {
    return count_items() <= std::min(block.rows, block.columns) * block.slice / unit &&
           count_items() >= std::max(block.slice, block.columns) / unit &&
           count_items() <= device.info.max_group_size;
  };
  while (!fetches_evenly() && block.teams > 1) block.teams /= 2;
  block.group_size = count_items();

  constexpr Index unit_bytes = 16;
  const Index padded_units = block.slice / unit + 1;
  const Index stage_bytes =
      unit_bytes * (block.rows * padded_units + (of_bytes ? block.columns * padded_units
                                                          : Index{block.slice} * (block.columns / unit + 1)));
  const Index room = device.max_shared_bytes -
                     Index{4} * shape.rows * shape.columns * block.group_size / device.subgroup_size;
  block.stages = static_cast<int>(std::min<Index>(room / stage_bytes, 2));
  return fetches_evenly() && block.stages > 0 ? std::optional(block) : std::nullopt;
}

}  // namespace

Tiles tiles_for(const Product& product, Tiles largest, Index k_unit, Index vector_bytes,
                const Target& target) {
  const Tuning& tuning = target.tuning;
  Tiles tiles = largest;
  if (tuning.is_one_core()) return tiles;
  fill_device(tiles, product, k_unit, tuning);
  int group_size = tuning.group_size;
  if (tiles.teams > 1) {
    constexpr int wanted_members = 32;
    group_size = std::max(std::min(tiles.teams * wanted_members, tuning.largest_group), tuning.group_size);
    // Taking all the shared memory would leave a core with one group.
    while (Index{group_size} * tiles.rows * tiles.vectors * vector_bytes >
           target.capabilities.max_shared_bytes * 2 / 3)
      group_size /= 2;
    tiles.teams = std::min(tiles.teams, std::max(group_size / 2, 1));
  }
  arrange(tiles, group_size / tiles.teams, product, tuning);
  return tiles;
}

std::optional<Block> block_for(const Product& product, const Target& target) {
  constexpr Index least_side = 32;  // Below it, most of a block would be wasted.
  const Tuning& tuning = target.tuning;
  const int size = tuning.block_group_size;
  if (size == 0 || std::min(product.rows, product.columns) < least_side) return std::nullopt;
  constexpr int slice = 16;
  const Block small{size, size / 4, 64, slice};
  const Block large{size, size / 2, 128, slice};
  if (tuning.least_blocks > 0 && (count_of(product, small.rows, small.columns) < tuning.least_blocks ||
                                  is_wasteful(product, small.rows, small.columns)))
    return std::nullopt;
  // The large block loads half as much for each multiply-add.
  Block block = product.columns > small.columns &&
                        count_of(product, large.rows, large.columns) * size >= tuning.items_to_fill_device
                    ? large
                    : small;
  const Index stage_bytes = (Index{block.rows} + block.columns) * slice * Index{sizeof(float)};
  block.stages = 2 * stage_bytes <= target.capabilities.max_shared_bytes ? 2 : 1;
  return block;
}

std::optional<Block> matrix_block_for(const Product& product, bool of_bytes, const Target& target) {
  const Capabilities& device = target.capabilities;
  const MatrixShape shape = of_bytes ? device.byte_matrices : device.f16_matrices;
  if (shape.rows == 0 || product.rows < shape.rows || product.columns < shape.columns) return std::nullopt;
  std::optional<Block> best;
  for (const MatrixBlock& form : matrix_blocks) {
    const std::optional<Block> block = sized(form, product, of_bytes, device);
    if (!block) continue;
    best = block;
    if (count_of(product, block->rows, block->columns) >= target.tuning.least_blocks &&
        !is_wasteful(product, block->rows, block->columns))
      break;
  }
  return best;
}

}  // namespace anygpu::detail

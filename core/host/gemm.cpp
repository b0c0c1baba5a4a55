// GEMMs and dense convolutions, tile by tile, in the order that kernels/tile.h describes.
#include <algorithm>
#include <optional>

#include "host/primitives.hpp"
#include "host/scalar.hpp"
#include "host/simd.hpp"
#include "host/taps.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail::host {
namespace {

constexpr Index band_bytes = Index{256} * 1024;

template <class T>
void multiply(const GemmTile<T>& tile, [[maybe_unused]] bool int16_inputs) {
  if constexpr (std::is_same_v<T, float>) return simd().multiply_tile(tile);
  if constexpr (std::is_same_v<T, std::int32_t>) {
    if (int16_inputs) return simd().multiply_int16_tile(tile);
  }
  std::fill_n(tile.sums, tile.row_count * tile.width, T{0});
  for (Index k = 0; k < tile.taps * tile.k_per_tap; ++k) {
    for (Index row = 0; row < tile.row_count; ++row) {
      const T left = tile.rows[k / tile.k_per_tap * tile_rows + row][k % tile.k_per_tap];
      T* sums = tile.sums + row * tile.width;
      for (Index i = 0; i < tile.width; ++i)
        sums[i] = add(sums[i], mul(left, tile.panel[k * tile.panel_stride + i]));
    }
  }
}

template <class T>
class Gemm {
 public:
  Gemm(const Instruction& instruction, Arrays arrays, const Window* window)
      : epilogue_(instruction, arrays),
        panels_(instruction.inputs[1].layout),
        left_(arrays[0], instruction.inputs[0], panels_.rank() - 3),
        right_(arrays[1], instruction.inputs[1], panels_.rank() - 3),
        row_stride_(instruction.inputs[0].layout.stride(-2)),
        k_per_tap_(instruction.inputs[0].size(-1)),
        rows_(epilogue_.rows() / left_.walk.count()),
        int16_inputs_(has_int16_inputs(instruction)) {
    // Short sums go several tiles at a time, which spreads the cost of starting the epilogue.
    const Index fitting = max_block_elements / round_up(panels_.size(-1), block_lanes) / tile_rows;
    item_rows_ = tile_rows * (panels_.size(-2) <= 256 ? fitting : 1);
    const Index row_items = ceil_div(rows_, item_rows_);
    bands_ =
        ceil_div(row_items, std::max<Index>(band_bytes / std::max<Index>(item_rows_ * k_per_tap_ * 4, 1), 1));
    band_items_ = ceil_div(row_items, bands_);
    ahead_step_ = fetch_ahead_step(instruction.inputs[1],
                                   ceil_div(std::min(band_items_ * item_rows_, rows_), tile_rows));
    if (!window) return;
    taps_.emplace(*window, instruction.inputs[0].layout.axes(1, 6), instruction.output.layout.axes(1, 6));
    zeros_ = reinterpret_cast<const T*>(arrays[2]);
  }

  Index items() const { return left_.walk.count() * bands_ * panels_.size(-3) * band_items_; }

  void operator()(Index item) const {
    const auto pop_digit = [&](Index radix) { return std::exchange(item, item / radix) % radix; };
    const Index in_band = pop_digit(band_items_);
    const Index panel = pop_digit(panels_.size(-3));
    const Index row = (pop_digit(bands_) * band_items_ + in_band) * item_rows_;
    const Index batch = item;
    if (row >= rows_) return;

    const Index width = panels_.size(-1);
    const Area area{batch * rows_ + row, panel * width, std::min(item_rows_, rows_ - row),
                    std::min(width, epilogue_.columns() - panel * width)};
    alignas(64) std::array<T, max_block_elements> sums;
    const T* const weights = right_.at<T>(batch) + panel * panels_.stride(-3);
    for (Index done = 0; done < area.rows; done += tile_rows) {
      const Index share = (in_band * item_rows_ + done) / tile_rows * ahead_step_ * panels_.size(-2);
      multiply(GemmTile<T>{row_pointers(batch, row + done), taps_ ? taps_->count() : 1, k_per_tap_, weights,
                           panels_.stride(-2), width, std::min(tile_rows, area.rows - done),
                           &sums[done * width], panels_.stride(-3) * Index{sizeof(T)} + share, ahead_step_},
               int16_inputs_);
    }
    epilogue_.finish(Block::of(sums.data(), width), area);
  }

 private:
  const T* const* row_pointers(Index batch, Index first_row) const {
    thread_local std::vector<const T*> pointers;
    pointers.assign(tile_rows * (taps_ ? taps_->count() : 1), zeros_);
    const T* const matrix = left_.at<T>(batch);
    for (Index r = 0; r < tile_rows; ++r) {
      const Index row = std::min(first_row + r, rows_ - 1);
      const T** const column = &pointers[r];
      if (taps_) {
        taps_->for_each_inside(row,
                               [&](Index tap, Index offset) { column[tap * tile_rows] = matrix + offset; });
      } else {
        *column = matrix + row * row_stride_;
      }
    }
    return pointers.data();
  }

  EpilogueProgram epilogue_;
  Layout panels_;
  Matrix left_;
  Matrix right_;
  Index row_stride_;
  Index k_per_tap_;
  Index rows_;
  bool int16_inputs_;
  Index bands_;
  Index item_rows_;
  Index band_items_;
  Index ahead_step_;
  std::optional<Taps> taps_;
  const T* zeros_ = nullptr;
};

}  // namespace

Job gemm_job(const Instruction& instruction, Arrays arrays, const Window* window) {
  return visit_storage_type(instruction.inputs[0].type, [&]<class T>(T) {
    const Gemm<T> gemm(instruction, arrays, window);
    return Job{gemm.items(), gemm};
  });
}

}  // namespace anygpu::detail::host

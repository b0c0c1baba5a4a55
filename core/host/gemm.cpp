// GEMMs and dense convolutions, tile by tile, in the order that kernels/tile.h describes.
#include <algorithm>
#include <atomic>
#include <optional>

#include "host/blocked.hpp"
#include "host/primitives.hpp"
#include "host/scalar.hpp"
#include "host/simd.hpp"
#include "host/taps.hpp"
#include "os/per_thread.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail::host {
namespace {

constexpr Index band_bytes = Index{256} * 1024;

template <class T>
void multiply_tile_plainly(const GemmTile<T>& tile) {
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

void multiply_bytes(GemmTile<Words> tile, const Panels& panels, bool flips) {
  std::array<std::int32_t, tile_rows> row_starts{};
  if (panels.right_zero_point != 0) {
    products().sum_byte_rows(tile, flips ? static_cast<Words>(0x80808080) : 0, row_starts.data());
    for (std::int32_t& start : row_starts) start = mul(start, -panels.right_zero_point);
  }
  tile.column_starts = tile.panel + panels.parameter_row * tile.panel_stride;
  tile.row_starts = row_starts.data();
  (flips ? products().flipped_byte_tile : products().byte_tile)(tile);
}

/// `T` is the compute type, or Words for a product of bytes.
template <class T>
class Gemm {
 public:
  Gemm(const Instruction& instruction, Arrays arrays, const Window* window)
      : epilogue_(instruction, arrays),
        format_(instruction.panels),
        panels_(instruction.inputs[1].layout),
        left_(arrays[0], instruction.inputs[0], panels_.rank() - 3),
        right_(arrays[1], instruction.inputs[1]),
        left_size_(bits_of(arrays[0].form) / 8),
        row_stride_(instruction.inputs[0].layout.stride(-2)),
        k_per_tap_(ceil_div(instruction.inputs[0].size(-1) * left_size_, sizeof(T))),
        rows_(epilogue_.rows() / left_.rows()),
        int16_inputs_(has_int16_inputs(instruction)) {
    // Short sums go several tiles at a time, which spreads the cost of starting the epilogue.
    const Index fitting = max_block_elements / round_up(panels_.size(-1), block_lanes) / tile_rows;
    item_rows_ = tile_rows * (panels_.size(-2) <= 256 ? fitting : 1);
    const Index row_items = ceil_div(rows_, item_rows_);
    // Each band decodes the blocked panels anew.
    const Index most_bytes = format_.kind == Panels::blocked ? 3 * band_bytes : band_bytes;
    bands_ =
        ceil_div(row_items, std::max<Index>(most_bytes / std::max<Index>(item_rows_ * k_per_tap_ * 4, 1), 1));
    band_items_ = ceil_div(row_items, bands_);
    ahead_step_ = fetch_ahead_step(instruction.inputs[1],
                                   ceil_div(std::min(band_items_ * item_rows_, rows_), tile_rows));
    if (const auto* product = std::get_if<MatMul>(&instruction.primitive)) {
      const std::vector<View>& inputs = instruction.inputs;
      if (product->is_paired) partner_.emplace(arrays[2], inputs[2]);
      if (product->epsilon)
        norm_.emplace(Matrix(arrays[inputs.size() - 1], inputs.back()), *product->epsilon);
    }
    if (!window) return;
    taps_.emplace(*window, instruction.inputs[0].layout.axes(1, 6), instruction.output.layout.axes(1, 6));
    padding_ = reinterpret_cast<const T*>(arrays[2].data);
  }

  Index items() const { return left_.rows() * bands_ * panels_.size(-3) * band_items_; }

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
    const auto multiply_by = [&](const Weights& weights, T* sums) {
      const Index panel_offset = weights.offset_of(batch) + panel * panels_.stride(-3);
      for (Index done = 0; done < area.rows; done += tile_rows) {
        const Index share = (in_band * item_rows_ + done) / tile_rows * ahead_step_ * panels_.size(-2);
        multiply({row_pointers(batch, row + done), tap_count(), k_per_tap_, nullptr, panels_.stride(-2),
                  width, std::min(tile_rows, area.rows - done), sums + done * width,
                  panels_.stride(-3) * bits_of(weights.form()) / 8 + share, ahead_step_},
                 weights, panel_offset);
      }
      return Block::of(sums, width);
    };
    alignas(64) std::array<T, max_block_elements> sums;
    alignas(64) std::array<T, max_block_elements> partner_sums;
    const Block result = multiply_by(right_, sums.data());
    epilogue_.finish(result, area, partner_ ? multiply_by(*partner_, partner_sums.data()) : result);
  }

 private:
  struct Weights : Matrix {
    Weights(const Array& array, const View& panels) : Matrix(array, panels, panels.rank() - 3) {}

    std::uint64_t serial = ++count_so_far;
  };

  struct Norm {
    Matrix gains;
    float epsilon;
  };

  Index tap_count() const { return taps_ ? taps_->count() : 1; }

  /// Weights that are narrow or blocked are decoded in registers if only one tile will pass over them.
  void multiply(GemmTile<T> tile, const Weights& weights, Index panel_offset) const {
    if constexpr (std::is_same_v<T, float>) {
      if (format_.kind == Panels::blocked && rows_ == 1)
        return blocked_loops().multiply_row(blocked_panel(weights, panel_offset), tile.rows, tile.sums);
      if (weights.form() == DataType::float16 && rows_ <= tile_rows && products().half_tile) {
        return products().half_tile({tile.rows, tile.taps, tile.k_per_tap,
                                     reinterpret_cast<const Half*>(weights.data()) + panel_offset,
                                     tile.panel_stride, tile.width, tile.row_count, tile.sums, tile.ahead,
                                     tile.ahead_step});
      }
    }
    if (format_.kind == Panels::blocked || is_narrow(weights.form())) {
      tile.panel = decoded_panel(weights, panel_offset);
      const auto stored = weights.data() + panel_offset * bits_of(weights.form()) / 8;
      tile.ahead += reinterpret_cast<std::intptr_t>(stored) - reinterpret_cast<std::intptr_t>(tile.panel);
    } else {
      tile.panel = reinterpret_cast<const T*>(weights.data()) + panel_offset;
    }
    if constexpr (std::is_same_v<T, float>) return products().float_tile(tile);
    if constexpr (std::is_same_v<T, std::int32_t>) {
      if (format_.kind == Panels::bytes)
        return multiply_bytes(tile, format_, format_.is_left_unsigned != (left_.form() == DataType::uint8));
      if (int16_inputs_) return products().int16_tile(tile);
    }
    multiply_tile_plainly(tile);
  }

  BlockedPanel blocked_panel(const Weights& weights, Index offset) const {
    return {format_, reinterpret_cast<const Words*>(weights.data()) + offset, panels_.size(-1), tap_count(),
            k_per_tap_};
  }

  /// Only constants are stored so. A thread keeps the last one, since its next items pass over the same
  /// panel.
  const T* decoded_panel(const Weights& weights, Index offset) const {
    auto& memory = os::per_thread<std::vector<T>>([] {});
    thread_local std::pair<std::uint64_t, Index> decoded;
    const Index count = tap_count() * k_per_tap_ * panels_.size(-1);
    memory.resize(std::max<std::size_t>(memory.size(), count + block_lanes));
    void* start = memory.data();
    std::size_t space = memory.size() * sizeof(T);
    T* const panel = static_cast<T*>(std::align(64, count * sizeof(T), start, space));
    if (std::exchange(decoded, {weights.serial, offset}) == std::pair(weights.serial, offset)) return panel;
    if (format_.kind == Panels::blocked) {
      blocked_loops().decode_panel(blocked_panel(weights, offset), reinterpret_cast<float*>(panel));
    } else {
      weights.load_row(offset, count, reinterpret_cast<std::byte*>(panel));
    }
    return panel;
  }

  /// Each item does this anew, which costs far less than its panel.
  void normalize_rows(const Norm& norm, const T** rows, Index count) const {
    auto& memory = os::per_thread<std::vector<float>>([] {});
    const Index pitch = round_up(k_per_tap_, block_lanes);
    memory.resize(std::max<std::size_t>(memory.size(), (tile_rows + 1) * pitch));
    const Block gains =
        norm.gains.load_rows(norm.gains.offset_of(0), 0, 1, k_per_tap_, Block::of(memory.data()));
    for (Index r = 0; r < count; ++r) {
      float* const result = &memory[(r + 1) * pitch];
      simd().rms_norm(reinterpret_cast<const float*>(rows[r]), gains.row<float>(0), k_per_tap_, norm.epsilon,
                      result);
      rows[r] = reinterpret_cast<const T*>(result);
    }
  }

  const T* const* row_pointers(Index batch, Index first_row) const {
    auto& pointers = os::per_thread<std::vector<const T*>>([] {});
    pointers.assign(tile_rows * tap_count(), padding_);
    const std::byte* const matrix = left_.block(batch, 0).data;
    const auto row_at = [&](Index offset) {
      return reinterpret_cast<const T*>(matrix + offset * left_size_);
    };
    const T** const first = pointers.data();
    if (!taps_) {
      for (Index r = 0; r < tile_rows; ++r)
        first[r] = row_at(std::min(first_row + r, rows_ - 1) * row_stride_);
      if (norm_) normalize_rows(*norm_, first, std::min(tile_rows, rows_ - first_row));
      return first;
    }
    // The rows past the last are left as padding.
    for (Index r = 0, alike = 0; r < tile_rows && first_row + r < rows_; r += alike) {
      alike = std::min(taps_->alike_from(first_row + r), tile_rows - r);
      taps_->for_each_inside(first_row + r, [&, step = taps_->step()](Index tap, Index offset) {
        for (Index n = 0; n < alike; ++n) first[tap * tile_rows + r + n] = row_at(offset + n * step);
      });
    }
    return first;
  }

  static inline std::atomic<std::uint64_t> count_so_far = 0;

  EpilogueProgram epilogue_;
  Panels format_;
  Layout panels_;
  Matrix left_;
  Weights right_;
  std::optional<Weights> partner_;
  std::optional<Norm> norm_;
  Index left_size_;
  Index row_stride_;
  Index k_per_tap_;
  Index rows_;
  bool int16_inputs_;
  Index bands_;
  Index item_rows_;
  Index band_items_;
  Index ahead_step_;
  std::optional<Taps> taps_;
  const T* padding_ = nullptr;
};

}  // namespace

Job gemm_job(const Instruction& instruction, Arrays arrays, const Window* window) {
  return visit_compute_type(instruction.inputs[0].type, [&]<class T>(T) {
    const Gemm<T> gemm(instruction, arrays, window);
    return Job{gemm.items(), gemm};
  });
}

}  // namespace anygpu::detail::host

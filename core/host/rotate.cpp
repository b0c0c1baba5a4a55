#include <algorithm>

#include "host/primitives.hpp"
#include "host/simd.hpp"
#include "os/per_thread.hpp"

namespace anygpu::detail::host {
namespace {

/// Four pairs at a time, which the compiler makes one vector. The second of a pair has its angle at `second`.
template <Index step>
void turn_pairs(float* __restrict real, float* __restrict imaginary, const float* __restrict cosines,
                const float* __restrict sines, Index pairs, Index second) {
  for (Index first = 0; first < pairs; first += 4) {
    for (Index i = first; i != first + 4; ++i) {
      const float x = real[i * step];
      const float y = imaginary[i * step];
      real[i * step] = x * cosines[i] - y * sines[i];
      imaginary[i * step] = x * sines[second + i] + y * cosines[second + i];
    }
  }
}

/// An item is one token.
class Rotation {
 public:
  Rotation(const Instruction& instruction, Arrays arrays)
      : how_(std::get<Rotate>(instruction.primitive)),
        shape_(instruction.inputs[0].shape()),
        room_(instruction.output.size(1)),
        output_(arrays[instruction.inputs.size()], instruction.output) {
    for (const View& view : instruction.inputs) inputs_.emplace_back(arrays[inputs_.size()], view);
    if (how_.turned > 0) angles_ = instruction.inputs[how_.cosines_input()].size(-1);
  }

  Index items() const { return shape_[0] * shape_[1]; }

  void operator()(Index token) const {
    const Index heads = shape_[2];
    const Index size = shape_[3];
    const Index pitch = round_up(size, block_lanes);
    auto& memory = os::per_thread<std::vector<float>>([] {});
    memory.resize(std::max<std::size_t>(memory.size(), 4 * pitch));
    const auto load = [&](std::size_t input, Index row, Index columns, Index slot) {
      float* const values = &memory[slot * pitch];
      inputs_[input].load_row(inputs_[input].offset_of(row), columns, reinterpret_cast<std::byte*>(values));
      return values;
    };
    const float* const gains = how_.epsilon ? load(1, 0, size, 1) : nullptr;
    const float* const cosines = angles_ > 0 ? load(how_.cosines_input(), token, angles_, 2) : nullptr;
    const float* const sines = angles_ > 0 ? load(how_.cosines_input() + 1, token, angles_, 3) : nullptr;
    const Index batch = token / shape_[1];
    const Index first_row = (batch * room_ + position_of(batch) + token % shape_[1]) * heads;
    const Index half = how_.turned / 2;
    for (Index head = 0; head < heads; ++head) {
      float* const values = load(0, token * heads + head, size, 0);
      if (how_.epsilon) simd().rms_norm(values, gains, size, *how_.epsilon, values);
      how_.is_interleaved ? turn_pairs<2>(values, values + 1, cosines, sines, half, angles_ - half)
                          : turn_pairs<1>(values, values + half, cosines, sines, half, angles_ - half);
      for (Index column = 0; column < size; column += max_block_elements)
        output_.store(Block::of(values + column),
                      {first_row + head, column, 1, std::min(max_block_elements, size - column)});
    }
  }

 private:
  Index position_of(Index batch) const {
    if (!how_.position_offset) return 0;
    return std::clamp<Index>(inputs_.back().integer_at(0, batch) + *how_.position_offset, 0,
                             room_ - shape_[1]);
  }

  Rotate how_;
  Shape shape_;
  Index room_;
  Index angles_ = 0;
  std::vector<Matrix> inputs_;
  Matrix output_;
};

}  // namespace

Job rotate_job(const Instruction& instruction, Arrays arrays) {
  std::vector parts{Rotation(instruction, arrays)};
  std::size_t used = instruction.inputs.size() + 1;
  for (const Instruction& companion : instruction.companions) {
    parts.emplace_back(companion, arrays.subspan(used));
    used += companion.inputs.size() + 1;
  }
  return {parts[0].items(), [parts](Index token) {
            for (const Rotation& part : parts) part(token);
          }};
}

}  // namespace anygpu::detail::host

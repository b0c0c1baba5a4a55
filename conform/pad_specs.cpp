#include "conform/cases.hpp"

namespace anygpu::detail::conform {

std::vector<Spec> pad_specs() {
  const auto padding = [](PadMatrices pad, const Shape& from, const Shape& to,
                          DataType type = DataType::float32) {
    return [=](Fixture& fixture) {
      return Instruction{
          pad, {fixture.input(from, type, -100, 100)}, Epilogue::of_result(type), fixture.output(to, type)};
    };
  };
  return {
      {"pad_image", padding({3, 0}, {2, 5, 19, 3}, {2, 5, 24, 4})},
      {"pad_columns", padding({0, 2}, {7, 9}, {7, 14})},
      {"pad_all_sides", padding({1, 5}, {3, 2, 6}, {3, 4, 12}, DataType::int32)},
  };
}

}  // namespace anygpu::detail::conform

#pragma once

#include <random>

#include <cstdint>
#include <string_view>

#include "anygpu/session.hpp"
#include "graph/model.hpp"

namespace anygpu::detail::conform {

struct OpSample {
  Model model;
  NamedData inputs;
};

struct Operand {
  enum Role : std::uint8_t { input, sequence, constant, weights, absent };
  Shape shape;
  DataType type = DataType::float32;
  double low = -2;
  double high = 2;
  Role role = input;
  Shape values;  ///< Of a constant.
  Quantization quantization;
};

inline Operand ints(const Shape& values) {
  return {{std::ssize(values)}, DataType::int64, 0, 0, Operand::constant, values};
}
inline Operand number(Index value) { return {{}, DataType::int64, 0, 0, Operand::constant, {value}}; }

/// Kinds, separated by spaces, that share their operands and attributes.
struct Row {
  std::string_view kinds;
  std::vector<Operand> operands;
  Attributes attributes;
  std::size_t outputs = 1;
  std::optional<DataType> result;
};

/// With their kinds' names as oneDNN spells them.
std::vector<Row> onednn_rows();
/// The ops of the domain com.microsoft, without that prefix.
std::vector<Row> microsoft_rows();
/// Likewise without their prefixes.
std::vector<Row> tflite_rows();
std::vector<Row> mediapipe_rows();

Tensor random_tensor(const Operand& operand, std::mt19937& random);

/// Empty unless the kind has a public descriptor among the layers.
std::optional<OpSample> layer_sample(std::string_view kind, std::uint32_t seed);

/// A small, typical use of an op kind, with seeded inputs. The op is the model's last node.
OpSample sample_of(std::string_view kind, std::uint32_t seed);
/// The same with these operands.
OpSample sample_of(std::string_view kind, const Row& row, std::uint32_t seed);

}  // namespace anygpu::detail::conform

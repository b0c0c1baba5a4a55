#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "anygpu/tensor.hpp"
#include "conform/reference.hpp"
#include "device/backend.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail::conform {

/// How a fixture lays its tensors out.
enum class Arrangement : std::uint8_t {
  dense,
  padded,     ///< Contiguous rows at odd offsets, with gaps between them.
  scattered,  ///< Axes in reverse order, every other element, and the first axis backwards.
};

/// The tensors of one case, with the reference's copy of their contents.
class Fixture {
 public:
  /// With `exact_in_f16`, its random floats are exact in float16.
  Fixture(Arrangement arrangement, std::uint32_t seed, bool exact_in_f16 = false)
      : arrangement_(arrangement), exact_in_f16_(exact_in_f16), random_(seed) {}

  /// Uniform in [low, high), rounded down for an integer type.
  View input(const Shape& shape, DataType type = DataType::float32, double low = -1, double high = 1);
  View input_of(const Shape& shape, DataType type, const Array& values);
  /// A constant, which the selector may pack.
  View weights(const Shape& shape) { return constant(input(shape)); }
  View constant(const View& view);
  /// Stores an input or an output in a form that holds its values. For a constant, this comes first.
  View in_form(const View& view, DataType form);
  /// A view of a new constant in the blocked form.
  View blocked(const Blocks& blocks, const Layout& layout);
  View output(const Shape& shape, DataType type = DataType::float32);

  std::uint32_t next_seed() { return random_(); }

  /// A whole storage as the device gets it, poison included.
  Tensor array(StorageId id) const;

  /// While it is set, random floats are whole numbers in this range instead.
  std::optional<std::pair<double, double>> whole_range;

  Function function;
  std::vector<Array> arrays;                ///< One for each storage.
  std::vector<std::vector<bool>> assigned;  ///< Which of their elements belong to a tensor.

 private:
  Layout arranged(const Shape& shape) const;

  Arrangement arrangement_;
  bool exact_in_f16_;
  std::mt19937 random_;
};

struct Outcome {
  enum Status : std::uint8_t { passed, failed, unsupported };
  Status status = passed;
  std::string detail;
};

/// An element may differ from the reference by `relative` times its size, or times `floor` if that is larger.
struct Tolerance {
  double relative = 2e-5;
  double floor = 1;
};

/// Describes the element that is furthest outside the tolerance, if any is. Integers must be exact.
class WorstElement {
 public:
  WorstElement(DataType type, const Tolerance& tolerance) : type_(type), tolerance_(tolerance) {}

  void compare(const Shape& at, Number found, Number expected);
  const std::string& detail() const { return detail_; }

 private:
  DataType type_;
  Tolerance tolerance_;
  double worst_ = 1;
  std::string detail_;
};

/// Runs an instruction on the device and on the reference. Every byte that belongs to no input starts out
/// poisoned, and those that belong to no output either must stay so.
Outcome check_instruction(const Instruction& instruction, Fixture& fixture, Backend& backend,
                          const Target& target, const Tolerance& tolerance);

}  // namespace anygpu::detail::conform

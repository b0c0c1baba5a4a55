#pragma once

#include <cstdint>
#include <limits>

#include "anygpu/types/device.hpp"
#include "base/shape.hpp"

namespace anygpu::detail {

/// The families that have their own choice of kernels.
enum class Processor : std::uint8_t { cpu, mali, adreno, desktop_gpu, unknown };

/// A feature is `untried` if no driver that the tests use can execute our kernels for it. It stays off until
/// `conform` or `tune` has checked it on the user's device.
enum class Feature : std::uint8_t { absent, untried, usable };

/// Kernels index with 32-bit signed integers.
inline constexpr std::uint64_t max_indexable_bytes = (std::uint64_t{1} << 32) - 4096;

/// The product that a subgroup's matrix unit computes at once. All zeros if there is none.
struct MatrixShape {
  int rows = 0;
  int columns = 0;
  int depth = 0;
};

/// All that the selector may know of a device.
struct Capabilities {
  DeviceInfo info;
  Processor processor = Processor::unknown;
  bool is_discrete = false;
  bool takes_primitives = false;  ///< Runs whole instructions instead of kernel launches.
  bool is_reference = false;      ///< Takes them just as they were lowered, with no packing and no splitting.
  /// A kernel can choose between two arrays at run time. Its textures span whole buffers.
  bool has_pointers = false;
  int vector_lanes = 4;       ///< Floats in the widest vector that one work-item handles at full speed.
  int vector_registers = 16;  ///< Of that width; known for CPUs only.
  int vector_alignment = 1;   ///< In elements, for the address of a vector load.
  int subgroup_size = 1;      ///< Work-items that run in lockstep.
  int cores = 0;              ///< Each runs whole work-groups. 0 if the driver does not say.
  int max_bindings = 4;
  std::uint64_t max_binding_bytes = info.max_buffer_bytes;  ///< How much of a buffer one operand may span.
  std::size_t binding_alignment = 1;
  Index max_shared_bytes = 16384;
  Index max_texels = 0;  ///< In a buffer read through the texture unit.
  /// Where a texture can only start at the start of a buffer: how much of the buffer it can span.
  std::uint64_t max_textured_bytes = info.max_buffer_bytes;
  Index max_groups_per_axis = 65535;
  Index max_loop_iterations = std::numeric_limits<Index>::max();  ///< In all the loops of one work-item.

  bool divides_exactly = false;  ///< Its own float32 division and square root are correctly rounded.
  bool has_narrow_stores =
      true;  ///< A kernel can write 8 or 16 bits without touching the rest of their word.
  bool has_subgroup_sums = false;
  Feature byte_dots = Feature::absent;  ///< The sum of four products of int8 in one instruction.
  bool has_f16_math = false;
  MatrixShape f16_matrices = {};   ///< With float32 sums.
  MatrixShape byte_matrices = {};  ///< Signed, with int32 sums.
  /// Says whether the device runs a MatMul that is `by_library`. Finding out is slow, hence a function.
  bool (*has_library_gemm)() = nullptr;
  bool caches_own_binaries = false;  ///< Asking the driver for one would only compile the program again.
  bool compiles_in_turn = false;     ///< One thread compiles, in as few programs as it can.

  bool has_matrix_cores() const { return f16_matrices.rows > 0 || byte_matrices.rows > 0; }
};

}  // namespace anygpu::detail

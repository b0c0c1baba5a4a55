#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "select/select.hpp"

namespace anygpu::detail {

/// Collects a kernel's defines, parameters and operands. kernels/common.h describes what a kernel sees.
class LaunchBuilder {
 public:
  /// Declares the instruction's output and epilogue.
  LaunchBuilder(std::string_view kernel, const Instruction& instruction, const Function& function,
                const Target& target);

  /// Fixed at compile time: each new value is a new kernel.
  void define(std::string_view name, std::string_view value);
  void define(std::string_view name, Index value);
  /// The same for text that is more than one word.
  void define_code(std::string_view name, std::string body, std::string_view parameters = "");
  /// Passed at launch, as `p.name`.
  void param(std::string_view name, Index value);
  /// A parameter that the kernel divides by.
  void divisor(std::string_view name, Index value);
  /// A bound on what it divides, beside the numbers of its work-items and of its operands' rows.
  void note_dividend(Index most) { largest_dividend_ = std::max(largest_dividend_, most); }
  void float_param(std::string_view name, float value);

  /// An input whose last axis is loaded LANES at a time. AT() walks its first `walked_axes` axes.
  void input(std::string_view name, const View& view, Index walked_axes);
  void input(std::string_view name, const View& view) { input(name, view, view.rank() - 1); }
  /// An input that is fetched one element at a time.
  void scalar_input(std::string_view name, const View& view, Index walked_axes);
  /// An input that is fetched as the bits of eight float16 values, if it is stored so. Else it is an `input`,
  /// and this returns false.
  bool octet_input(std::string_view name, const View& view, Index walked_axes);
  /// Whether the input that was declared last comes through the texture unit.
  bool is_last_input_texels() const { return launch_.bindings.back().texel_lanes > 0; }
  void scalar_output(std::string_view name, const View& view);
  /// Another output like `y`.
  void output(std::string_view name, const View& view);

  /// Defines the macro `name` as the statements that evaluate an expression, and `name`_VALUE. Its operands
  /// are declared as inputs, and loaded by the macro `loader`. `prefix` starts the names of its own
  /// parameters.
  void expression(std::string_view name, const Epilogue& terms, std::string_view prefix,
                  std::string_view loader);

  /// For window.h. Both layouts are [N, D, H, W, C].
  void window(const Window& window, const Layout& input, const Layout& output);

  /// For a kernel whose work-items cooperate, in place of the tuning's size.
  void set_group_size(int size) { launch_.group_size = size; }
  /// For a kernel that multiplies cooperative matrices.
  void use_matrix_cores();

  /// The loop budget of the scalar functions of all its expressions, for one vector.
  Index epilogue_iterations() const { return epilogue_iterations_; }

  /// `loop_iterations` is one of the budgets of loop_budget.hpp. Throws UnsupportedError past the device's
  /// limits.
  Step finish(const std::array<Index, 3>& groups, Index loop_iterations);
  /// The same for a grid of one axis.
  Step finish(Index work_items, Index loop_iterations);

 private:
  void operand(std::string_view name, const View& view, Index walked_axes, bool written,
               std::string_view mode, std::string_view role = "");
  std::string_view role_of_input(DataType form, std::string_view mode, bool is_texels) const;
  std::string address_of(std::string_view name, const Layout& walk);
  std::string term_text(const Expression& terms, std::size_t position, std::string_view prefix);
  bool may_be_texels(std::string_view name, const View& view, std::string_view mode) const;
  bool choose_quotients();
  void note_type(DataType type);

  const Function& function_;
  const Target& target_;
  bool stores_single_elements_;
  Launch launch_;
  std::vector<StorageId> storages_;
  std::string operands_;
  std::string fields_;
  Index epilogue_iterations_ = 0;
  bool uses_narrow_stores_ = false;
  std::vector<std::pair<std::size_t, std::uint64_t>>
      divisors_;  ///< Each with the position of its multiplier.
  Index largest_dividend_ = 0;
  bool uses_half_texels_ = false;
  bool has_f16_math_;
  bool uses_float16_;
  bool uses_int64_ = false;
  bool uses_float64_ = false;
};

/// Whether a window's kernel must walk the z axis.
bool has_depth(const Window& window, const Layout& input, const Layout& output);

/// The short name that kernels use for a compute type, such as "f32".
std::string_view kernel_type(DataType type);

}  // namespace anygpu::detail

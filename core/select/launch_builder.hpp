#pragma once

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
  void float_param(std::string_view name, float value);

  /// An input whose last axis is loaded LANES at a time. AT() walks its first `walked_axes` axes.
  void input(std::string_view name, const View& view, Index walked_axes);
  void input(std::string_view name, const View& view) { input(name, view, view.rank() - 1); }
  /// An input that is fetched one element at a time.
  void scalar_input(std::string_view name, const View& view, Index walked_axes);
  void scalar_output(std::string_view name, const View& view);

  /// For window.h. Both layouts are [N, D, H, W, C].
  void window(const Window& window, const Layout& input, const Layout& output);

  /// For a kernel whose work-items cooperate, in place of the tuning's size.
  void set_group_size(int size) { launch_.group_size = size; }

  /// The loop budget of the epilogue's scalar functions, for one stored vector.
  Index epilogue_iterations() const { return epilogue_iterations_; }

  /// `loop_iterations` is one of the budgets of loop_budget.hpp. Throws UnsupportedError past the device's
  /// limits.
  Step finish(Index work_items, Index loop_iterations);

 private:
  void operand(std::string_view name, const View& view, Index walked_axes, bool written,
               std::string_view mode);
  std::string address_of(std::string_view name, const Layout& walk);
  std::string term_text(const Expression& expression, std::size_t position);
  bool may_be_texels(std::string_view name, const View& view) const;
  void note_type(DataType type);
  void declare_epilogue(const Instruction& instruction);

  const Function& function_;
  const Target& target_;
  Launch launch_;
  std::vector<StorageId> storages_;
  std::string operands_;
  std::string fields_;
  Index epilogue_iterations_ = 0;
  bool uses_narrow_stores_ = false;
  bool uses_int64_ = false;
  bool uses_float64_ = false;
};

/// Whether a window's kernel must walk the z axis.
bool has_depth(const Window& window, const Layout& input, const Layout& output);

/// Makes a launch cover these work-items. The first starts a group.
void set_items(Launch& launch, Index first, Index end, const Capabilities& capabilities);

/// The short name that kernels use for a compute type, such as "f32".
std::string_view kernel_type(DataType type);

}  // namespace anygpu::detail

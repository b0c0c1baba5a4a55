#pragma once

#include <functional>

#include "ir/function.hpp"

namespace anygpu::detail {

/// Makes rearranged copies of operands: once at upload for a constant, else by instructions that go to `add`.
class Repacker {
 public:
  Repacker(Function& function, std::function<void(Instruction)> add)
      : function_(function), add_(std::move(add)) {}

  /// A new array of this layout, filled from these regions of `source`. By default it keeps the form.
  View copy_of(const View& source, const Layout& layout, std::vector<Region> regions,
               std::optional<DataType> form = {});
  /// A copy whose last axis is contiguous, or the view itself if its own is.
  View with_unit_columns(const View& view);
  /// The same, in a form that is as wide as the compute type.
  View widened(const View& view);
  /// The same for bytes, with each row at the start of a word.
  View with_word_rows(const View& view);
  /// [batch..., K..., N] as dense, plain panels.
  View packed(const View& matrix, Index batch_axes, Index width);

 private:
  View with_pitch(const View& view, Index multiple, std::optional<DataType> form);

  Function& function_;
  std::function<void(Instruction)> add_;
};

/// Views a matrix as panels without a copy. The last panel may reach past the matrix. What is read there goes
/// only into columns that are not stored.
View as_panels(const View& matrix, Index width);

}  // namespace anygpu::detail

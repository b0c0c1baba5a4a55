#pragma once

#include <functional>

#include "ir/function.hpp"

namespace anygpu::detail {

/// Makes rearranged copies of operands: once at upload for a constant, else by instructions that go to `add`.
class Stager {
 public:
  Stager(Function& function, std::function<void(Instruction)> add)
      : function_(function), add_(std::move(add)) {}

  View staged(const View& source, const Layout& layout, std::vector<Region> regions);
  /// The view itself if it has them.
  View with_unit_columns(const View& view);
  /// [batch..., depth..., N] as dense panels. `as_bytes` puts four neighbours along the depth into each word.
  View packed(const View& matrix, Index batch_axes, Index width, bool as_bytes);

 private:
  Function& function_;
  std::function<void(Instruction)> add_;
};

/// Without a copy. The last panel may reach past the matrix. What is read there goes only into columns that
/// are not stored.
View as_panels(const View& matrix, Index width);

}  // namespace anygpu::detail

#pragma once

#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "graph/model.hpp"

// What the readers of all the model formats share.
namespace anygpu::detail {

/// Far above what real models need. They keep a damaged file from exhausting the stack or the memory.
inline constexpr int max_nesting = 64;
inline constexpr std::size_t max_nodes = 1'000'000;

/// A node for an op that a reader cannot translate. Its kind is in no op table, whatever the file calls it.
/// The reader connects it and goes on, so that one message can list all such ops later.
Node unknown_op(std::string_view name);

/// Throws ModelError for a file that breaks the rules of its format.
template <class... Args>
[[noreturn]] void fail_damaged(fmt::format_string<Args...> fault, Args&&... args) {
  fail<ModelError>("the file is damaged: {}", fmt::format(fault, std::forward<Args>(args)...));
}

[[noreturn]] void fail_undefined_tensor(std::string_view name);
[[noreturn]] void fail_without_outputs();

/// Item `index` of one of the file's lists. Throws ModelError, naming `what`, if there is none.
template <class T>
const T& listed(const std::vector<T>& list, Index index, std::string_view what) {
  if (index < 0 || index >= std::ssize(list))
    fail_damaged("it refers to {} {} in a list of {}", what, index, list.size());
  return list[index];
}

}  // namespace anygpu::detail

#include "formats/reading.hpp"

namespace anygpu::detail {

Node unknown_op(std::string_view name) {
  return {.kind = fmt::format("unknown.{}", name), .spelling = std::string(name)};
}

void fail_undefined_tensor(std::string_view name) {
  fail<ModelError>(
      "no input, weight or earlier node defines '{}'; the file is damaged, or its nodes form a cycle", name);
}

void fail_without_outputs() { fail<ModelError>("the graph has no outputs, so there is nothing to compute"); }

}  // namespace anygpu::detail

#include "passes/joined_columns.hpp"

#include <fmt/format.h>

namespace anygpu::detail {
namespace {

struct JoinedColumns final : Recipe {
  struct Part {
    ConstantPtr source;
    Layout layout;
  };

  SharedBytes compute() const override {
    const Layout whole = Layout::row_major(shape);
    std::vector<std::byte> result(bytes_for(form, whole.count()));
    for (Index first = 0; const auto& [source, layout] : parts) {
      copy_elements(source->form, source->bytes().data(), layout, form, result.data(),
                    whole.sliced(1, first, layout.size(1)));
      source->release();
      first += layout.size(1);
    }
    return SharedBytes(std::move(result));
  }

  std::vector<Part> parts;
  Shape shape;
  DataType form = DataType::float32;
};

}  // namespace

ConstantPtr joined_columns(std::span<const View> matrices, const Function& function) {
  const auto recipe = std::make_shared<JoinedColumns>();
  recipe->shape = {matrices[0].size(0), 0};
  recipe->form = function.form_of(matrices[0]);
  std::string description = fmt::format("columns of {}", name_of(recipe->form));
  for (const View& matrix : matrices) {
    const ConstantPtr& source = function.storages[matrix.storage].constant;
    recipe->parts.push_back({source, matrix.layout});
    recipe->shape[1] += matrix.size(1);
    description += fmt::format(" {} {}", source->key.hex(), matrix.layout.key());
  }
  return std::make_shared<const Constant>(Constant{.type = matrices[0].type,
                                                   .shape = recipe->shape,
                                                   .form = recipe->form,
                                                   .key = digest_of(std::as_bytes(std::span(description))),
                                                   .recipe = recipe});
}

}  // namespace anygpu::detail

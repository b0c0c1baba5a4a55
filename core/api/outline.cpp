#include "api/outline.hpp"

#include "api/read_model.hpp"
#include "base/fail.hpp"
#include "lower/op_table.hpp"
#include "os/paths.hpp"

namespace anygpu::detail {
namespace {

std::string refusal_of(const Node& node) {
  try {
    check_against_op_table(node);
    return {};
  } catch (const UnsupportedError& error) {
    return fmt::format("unsupported: {}", is_known_op(node.kind) ? error.what() : "unknown op");
  } catch (const ModelError& error) {
    return fmt::format("invalid: {}", error.what());
  }
}

}  // namespace

ModelOutline outline_model(const std::filesystem::path& path, const LoadOptions& options) {
  try {
    const Model model = read_model_file(path, options);
    ModelOutline outline{model.inputs, model.outputs};
    for_each_node(model, [&](const Node& node) {
      outline.nodes.push_back({node.name, node.shown_kind(), refusal_of(node)});
    });
    return outline;
  } catch (const Error&) {
    rethrow_within(os::text_of(path));
  }
}

}  // namespace anygpu::detail

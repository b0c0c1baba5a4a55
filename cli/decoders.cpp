#include "decoders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "api/tensors.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

constexpr std::int64_t usual_prompt = 128;
constexpr const char* ids_name = "input_ids";

bool is_decoder(const Graph& graph) {
  const std::vector<Port>& inputs = graph.inputs();
  const auto ids = std::ranges::find(inputs, ids_name, &Port::name);
  if (ids == inputs.end() || !ids->shape || ids->shape->size() != 2 || ids->shape->back().size) return false;
  return std::ranges::any_of(inputs, [](const Port& port) { return port.name.starts_with("past"); }) ||
         graph.metadata().contains("general.architecture");
}

}  // namespace

NamedTensors random_tokens(const Graph& graph, std::int64_t count) {
  std::mt19937 random(1);
  std::vector<double> ids(count);
  for (double& id : ids) id = static_cast<double>(random() % 2);
  const Port& port = *std::ranges::find(graph.inputs(), ids_name, &Port::name);
  return {{ids_name, detail::tensor_from_numbers(ids, port.type.value_or(DataType::int64), {1, count})}};
}

bool measured_as_decoder(const Graph& graph, const Arguments& arguments,
                         const std::function<void(std::int64_t)>& measure) {
  if (!is_decoder(graph) || !arguments.inputs.empty() || !arguments.shapes.empty()) {
    if (!arguments.prompt) return false;
    throw UsageError(
        "--prompt is for a decoder that takes 'input_ids' and has a cache, without --input or --shape");
  }
  try {
    measure(arguments.prompt.value_or(usual_prompt));
    return true;
  } catch (const InputError& error) {
    if (arguments.prompt) throw;
    show_progress("");
    print_message(
        "warning",
        fmt::format("measuring single runs, since the model cannot decode a prompt of {} tokens: {}",
                    usual_prompt, error.what()));
    return false;
  }
}

}  // namespace anygpu::cli

#include "inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "api/tensors.hpp"
#include "base/data_type.hpp"
#include "image.hpp"
#include "os/paths.hpp"

namespace anygpu::cli {
namespace {

/// Splits NAME=VALUE. Both sides may hold '=', so the model's own names decide.
std::pair<const Port&, std::string> split_assignment(const Graph& graph, std::string_view flag,
                                                     const std::string& text) {
  std::vector<std::string> names;
  for (const Port& port : graph.inputs()) {
    if (text.starts_with(port.name + '=')) return {port, text.substr(port.name.size() + 1)};
    names.push_back(fmt::format("'{}'", port.name));
  }
  const std::size_t equals = text.find('=');
  std::error_code ignored;
  const bool nameless =
      equals == std::string::npos || std::filesystem::exists(detail::os::path_of(text), ignored);
  if (nameless && names.size() == 1) return {graph.inputs()[0], text};
  const std::string known = names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
  if (nameless)
    throw UsageError(fmt::format(
        "{} '{}' must start with NAME= to say which input it is for; the model takes {}", flag, text, known));
  throw InputError(
      fmt::format("the model has no input named '{}'; it takes {}", text.substr(0, equals), known));
}

Shape parse_shape(std::string_view flag, const std::string& text) {
  Shape shape;
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at < end;) {
    const auto [next, error] = std::from_chars(at, end, shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || (next != end && (*next != 'x' || next + 1 == end))) {
      throw UsageError(fmt::format("{}: expected sizes such as 1x128, found '{}'", flag, text));
    }
    at = next + 1;
  }
  return shape;
}

std::map<std::string, Shape> stated_shapes(const Graph& graph, const Arguments& arguments) {
  std::map<std::string, Shape> shapes;
  for (const std::string& text : arguments.shapes) {
    const auto [port, sizes] = split_assignment(graph, "--shape", text);
    shapes[port.name] = parse_shape("--shape", sizes);
  }
  return shapes;
}

std::vector<Dimension> dimensions_of(const Port& port, const std::map<std::string, Shape>& shapes) {
  if (const auto stated = shapes.find(port.name); stated != shapes.end())
    return {stated->second.begin(), stated->second.end()};
  if (!port.shape)
    throw InputError(fmt::format("input '{}' declares no shape; give one with --shape", port.name));
  return *port.shape;
}

Tensor random_tensor(DataType type, const Shape& shape, std::mt19937& random) {
  double count = 1;
  for (const std::int64_t size : shape) count *= static_cast<double>(size);
  if (count > 1e9)
    throw InputError(
        fmt::format("a random input of shape [{}] would have more than 1e9 elements; give a smaller one with "
                    "--shape, or a file with --input",
                    fmt::join(shape, ", ")));
  std::vector<double> numbers(static_cast<std::size_t>(count));
  for (double& number : numbers)
    number = detail::is_float(type) ? std::ldexp(random(), -31) - 1 : static_cast<double>(random() % 2);
  return detail::tensor_from_numbers(numbers, type, shape);
}

}  // namespace

LoadOptions load_options(const Arguments& arguments) {
  LoadOptions options{arguments.signature};
  for (const std::string& text : arguments.input_shapes) {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string::npos)
      throw UsageError(fmt::format("--input-shape: expected NAME=1x128, found '{}'", text));
    options.input_shapes[text.substr(0, equals)] = parse_shape("--input-shape", text.substr(equals + 1));
  }
  return options;
}

NamedTensors given_inputs(const Graph& graph, const Arguments& arguments) {
  const std::map<std::string, Shape> shapes = stated_shapes(graph, arguments);
  NamedTensors inputs;
  for (const std::string& text : arguments.inputs) {
    const auto [port, file] = split_assignment(graph, "--input", text);
    const std::filesystem::path path = detail::os::path_of(file);
    if (inputs.contains(port.name))
      throw UsageError(fmt::format("--input gives two files for '{}'", port.name));
    try {
      inputs.emplace(port.name, is_image(path) ? load_image(path, port.type.value_or(DataType::float32),
                                                            dimensions_of(port, shapes), arguments.scaling)
                                               : Tensor::load(path));
    } catch (const InputError& error) {
      throw InputError(fmt::format("input '{}': {}", port.name, error.what()));
    }
  }
  return inputs;
}

NamedTensors given_or_random_inputs(const Graph& graph, const Arguments& arguments) {
  NamedTensors inputs = given_inputs(graph, arguments);
  std::map<std::string, Shape> shapes = stated_shapes(graph, arguments);
  for (const auto& [name, tensor] : inputs) shapes[name] = tensor.shape();

  std::map<std::string, std::int64_t> symbols;
  for (const Port& port : graph.inputs()) {
    if (!port.shape || !shapes.contains(port.name)) continue;
    const std::vector<Dimension>& declared = *port.shape;
    const Shape& sizes = shapes[port.name];
    for (std::size_t axis = 0; axis < std::min(sizes.size(), declared.size()); ++axis) {
      if (const std::string& name = declared[axis].name; !name.empty()) symbols[name] = sizes[axis];
    }
  }

  std::mt19937 random(1);
  for (const Port& port : graph.inputs()) {
    if (inputs.contains(port.name)) continue;
    Shape shape;
    for (const auto& [size, name] : dimensions_of(port, shapes))
      shape.push_back(size.value_or(symbols.contains(name) ? symbols[name] : 1));
    inputs.emplace(port.name, random_tensor(port.type.value_or(DataType::float32), shape, random));
  }
  return inputs;
}

}  // namespace anygpu::cli

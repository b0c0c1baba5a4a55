#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>
#include <regex>
#include <set>

#include "api/tensors.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "os/paths.hpp"
#include "records.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

/// For each row of a [batch, classes] output.
Json top_five(const Tensor& scores, const std::vector<std::string>& labels) {
  const Shape& shape = scores.shape();
  const std::size_t rows = shape.size() > 1 ? shape[0] : 1;
  const std::size_t classes = rows == 0 ? labels.size() : scores.element_count() / rows;
  // ImageNet's list often starts with a "background" class that most models lack.
  const std::size_t skipped =
      labels.size() == classes + 1 && labels[0].find("background") != std::string::npos ? 1 : 0;
  if (labels.size() != classes + skipped) {
    throw InputError(fmt::format("--labels: expected {} names for the output [{}], found {}", classes,
                                 fmt::join(shape, ", "), labels.size()));
  }
  const std::vector<double> numbers = detail::numbers_of(scores);
  Json records = Json::array();
  for (std::size_t row = 0; row < rows; ++row) {
    const auto score = [&](std::size_t index) { return numbers[row * classes + index]; };
    std::vector<std::size_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) {
      return std::isnan(score(index)) ? -INFINITY : score(index);
    });
    for (std::size_t rank = 0; rank < std::min<std::size_t>(classes, 5); ++rank) {
      Json& record = records.emplace_back(Json{{"rank", rank + 1},
                                               {"label", labels[order[rank] + skipped]},
                                               {"class", order[rank]},
                                               {"score", score(order[rank])}});
      if (rows > 1) record["item"] = row;
    }
  }
  return records;
}

void add_summary(Json& record, const Tensor& tensor) {
  const std::vector<double> numbers = detail::numbers_of(tensor);
  double low = NAN;
  double high = NAN;
  for (const double number : numbers) {
    low = std::fmin(low, number);
    high = std::fmax(high, number);
  }
  record["min"] = low;
  record["mean"] = std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
  record["max"] = high;
  record["first"] =
      std::vector(numbers.begin(), numbers.begin() + std::min<std::ptrdiff_t>(std::ssize(numbers), 4));
}

/// A name from a model may hold anything, so it is reduced to one plain file name that is not yet `taken`.
std::string file_name_for(std::string name, std::set<std::string>& taken) {
  // Windows forbids more characters, ignores case, and keeps some names for devices.
  constexpr bool is_windows = std::filesystem::path::preferred_separator == '\\';
  constexpr std::string_view forbidden = is_windows ? "/\\:*?\"<>|" : "/\\";
  static const std::regex device(R"((con|prn|aux|nul|com\d|lpt\d) *(\..*)?)", std::regex::icase);
  const auto key_of = [](std::string text) {
    if (is_windows)
      std::ranges::transform(text, text.begin(),
                             [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return text;
  };

  std::size_t size = std::min<std::size_t>(name.size(), 200);
  while (size > 0 && (name[size] & 0xc0) == 0x80) --size;  // Not within a character.
  name.resize(size);
  std::ranges::replace_if(
      name,
      [&](char c) {
        return forbidden.find(c) != std::string_view::npos || static_cast<unsigned char>(c) < 0x20;
      },
      '_');
  if (name.empty() || name[0] == '.' || (is_windows && std::regex_match(name, device)))
    name.insert(name.begin(), '_');
  std::string candidate = name;
  for (int suffix = 2; !taken.insert(key_of(candidate)).second; ++suffix)
    candidate = fmt::format("{}_{}", name, suffix);
  return candidate + ".npy";
}

/// The tensors of a sequence become outputs of their own, named "name.0" and so on.
std::pair<std::vector<std::string>, std::vector<Tensor>> flattened(const Graph& graph,
                                                                   const std::vector<Data>& outputs) {
  std::vector<std::string> names;
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = graph.outputs()[i].name;
    for (int item = 0; const Tensor& tensor : detail::tensors_in(outputs[i])) {
      names.push_back(std::holds_alternative<Tensor>(outputs[i]) ? name : fmt::format("{}.{}", name, item++));
      tensors.push_back(tensor);
    }
  }
  return {names, tensors};
}

}  // namespace

void run_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model, load_options(arguments));
  const NamedTensors inputs = given_inputs(graph, arguments);
  const std::vector<std::string> labels =
      arguments.labels ? read_lines(*arguments.labels) : std::vector<std::string>();
  if (std::error_code error;
      arguments.output_dir && (std::filesystem::create_directories(*arguments.output_dir, error), error)) {
    throw Error(fmt::format("{}: cannot make the folder: {}", detail::os::text_of(*arguments.output_dir),
                            error.message()));
  }

  Session session(graph, arguments.session);
  show_progress("compiling and running...");
  const auto [names, outputs] = flattened(graph, session.run_data({inputs.begin(), inputs.end()}));
  show_progress("");

  Json report{{"device", session.device().info().id}, {"outputs", Json::array()}};
  std::set<std::string> taken;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = names[i];
    Json& record = report["outputs"].emplace_back(
        Json{{"name", name}, {"type", name_of(outputs[i].type())}, {"shape", outputs[i].shape()}});
    if (arguments.output_dir) {
      const std::filesystem::path path =
          *arguments.output_dir / detail::os::path_of(file_name_for(name, taken));
      outputs[i].save(path);
      record["file"] = detail::os::text_of(path);
    } else {
      add_summary(record, outputs[i]);
    }
  }
  if (arguments.labels && !outputs.empty()) report["top"] = top_five(outputs[0], labels);

  if (arguments.json) return print_json(report);
  if (arguments.labels) {
    print_records(report["top"]);
    fmt::print("\n");
  }
  print_records(report["outputs"]);
}

}  // namespace anygpu::cli

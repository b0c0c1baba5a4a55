#include "offload/offload.hpp"

#include <algorithm>
#include <charconv>

#include "api/access.hpp"
#include "api/executor.hpp"
#include "api/options.hpp"
#include "base/fail.hpp"
#include "device/kernel_cache.hpp"
#include "formats/onnx_model.hpp"
#include "formats/tflite_model.hpp"
#include "lower/op_table.hpp"
#include "offload/kept_weights.hpp"
#include "os/paths.hpp"

namespace anygpu::detail {
namespace {

int thread_count(const std::string& text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size())
    fail<InputError>("the option threads must be a whole number, not '{}'", text);
  return count;
}

bool is_on(const std::string& text) {
  if (text == "1" || text == "true" || text == "True") return true;
  if (text == "0" || text == "false" || text == "False") return false;
  fail<InputError>("the option fallback must be 1 or 0, not '{}'", text);
}

SessionOptions options_from(const std::map<std::string, std::string>& texts, Warn warn) {
  SessionOptions options{.on_warning = std::move(warn)};
  for (const auto& [name, text] : texts) {
    if (name == "device") {
      options.device = text;
    } else if (name == "precision") {
      options.precision = text;
    } else if (name == "fallback") {
      options.fallback = is_on(text);
    } else if (name == "threads") {
      options.device_options.threads = thread_count(text);
    } else if (name == "cache_dir") {
      options.device_options.cache_dir = os::path_of(text);
    } else {
      fail<InputError>("unknown option '{}'; choose device, precision, fallback, threads or cache_dir", name);
    }
  }
  return checked_options(options);
}

Model model_of(const Excerpt& excerpt, std::vector<SharedBytes> weights) {
  const auto bytes = std::as_bytes(std::span(excerpt.model));
  const SharedBytes file(std::vector(bytes.begin(), bytes.end()));
  Model model = is_tflite(file.text()) ? read_tflite_model(file, std::nullopt, weights)
                                       : read_onnx_model({.bytes = file, .lent = std::move(weights)});
  check_model(model);
  return model;
}

std::vector<SharedBytes> borrowed_weights(const Excerpt& excerpt) {
  std::vector<SharedBytes> weights;
  weights.reserve(excerpt.weights.size());
  for (const Excerpt::Weight& weight : excerpt.weights) weights.push_back(SharedBytes::borrow(weight.bytes));
  return weights;
}

/// The other runtime has checked them.
Graph with_open_shapes(Model model) {
  for (Port& port : model.inputs) port.shape.reset();
  return Access::graph(std::move(model));
}

}  // namespace

Offload::Offload(const std::map<std::string, std::string>& options, Warn on_warning)
    : options_(options_from(options, std::move(on_warning))),
      device_(Access::device(open_preferred(options_.device, options_.fallback, options_.device_options,
                                            options_.on_warning)[0])) {}

Support Offload::query(const Excerpt& excerpt) const {
  bool has_open_sizes = false;
  try {
    const Model model = model_of(excerpt, borrowed_weights(excerpt));
    std::vector<TensorType> inputs;
    for (const Port& port : model.inputs) {
      if (!port.type || !port.shape || port.is_sequence || model.optional_ports.contains(port.name))
        return {};
      Shape& shape = inputs.emplace_back(*port.type).shape;
      for (const Dimension& axis : *port.shape) {
        shape.push_back(axis.size.value_or(1));
        has_open_sizes |= !axis.size;
      }
    }
    SessionOptions quiet = options_;
    quiet.on_warning = {};
    Executor(model, {Access::backend(device_)}, quiet).plan_for(inputs);
    return {};
  } catch (const UnsupportedError& error) {
    return {Support::unsupported, error.what()};
  } catch (const Error& error) {
    return has_open_sizes ? Support() : Support{Support::invalid, error.what()};
  }
}

Graph Offload::borrowing_graph(const Excerpt& excerpt) {
  return with_open_shapes(model_of(excerpt, borrowed_weights(excerpt)));
}

Graph Offload::owning_graph(const Excerpt& excerpt) const {
  const KernelCache cache(options_.device_options.cache_dir);
  return with_open_shapes(model_of(excerpt, kept_weights(excerpt.weights, cache.folder())));
}

std::optional<std::vector<Shape>> plan_run(Session& session, const std::vector<TensorType>& inputs) {
  return Access::executor(session).plan_for(inputs);
}

Tensor from_packed(DataType type, const Shape& shape, std::span<const std::byte> bytes) {
  if (bits_of(type) >= 8) return Tensor::borrow(type, shape, bytes);
  return tensor_of(Datum::of(make_weight(type, shape, SharedBytes::borrow(bytes))));
}

void read_packed(const Tensor& tensor, std::span<std::byte> bytes) {
  if (bits_of(tensor.type()) >= 8) return tensor.read(tensor.type(), bytes);
  std::ranges::fill(bytes, std::byte{0});
  datum_of(tensor).downloaded().constant->read(tensor.type(), bytes.data());
}

}  // namespace anygpu::detail

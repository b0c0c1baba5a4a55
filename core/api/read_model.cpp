#include "api/read_model.hpp"

#include <algorithm>

#include "api/guard.hpp"
#include "api/inputs.hpp"
#include "base/fail.hpp"
#include "formats/gguf_model.hpp"
#include "formats/onednn_json.hpp"
#include "formats/onednn_model.hpp"
#include "formats/onnx_model.hpp"
#include "formats/rten_model.hpp"
#include "formats/tflite_model.hpp"

namespace anygpu::detail {
namespace {

Model read_any_format(const SharedBytes& file, const std::optional<std::filesystem::path>& path,
                      const std::optional<std::string>& signature) {
  const std::string_view bytes = file.text();
  if (is_tflite(bytes)) return read_tflite_model(file, signature);
  if (signature)
    fail<InputError>("only a TFLite model has signatures, so this one has none named '{}'", *signature);
  if (is_gguf(bytes)) return read_gguf_model(file, path);
  if (bytes.size() >= 8 && bytes.substr(4, 4) == "ORTM")
    fail<UnsupportedError>(
        "this is ONNX Runtime's own .ort format; use the .onnx file that it was made from");
  if (is_json(bytes)) return onednn_model(read_onednn_json(bytes));
  if (is_rten(bytes)) return read_rten_model(file);
  return read_onnx_model({file, path});
}

Model with_input_shapes(Model model, const std::map<std::string, Shape>& shapes) {
  for (const auto& [name, shape] : shapes) {
    const auto port = std::ranges::find(model.inputs, name, &Port::name);
    if (port == model.inputs.end())
      fail<InputError>("a shape is given for '{}', but the model's inputs are {}", name,
                       quoted_names(model.inputs));
    if (std::ranges::any_of(shape, [](Index size) { return size < 0; }))
      fail<InputError>("the shape {} that is given for '{}' has a negative size", describe(shape), name);
    port->shape.emplace(shape.begin(), shape.end());
  }
  for (Port& port : model.outputs) {
    if (port.shape && !shapes.empty()) std::ranges::fill(*port.shape, Dimension());
  }
  return model;
}

}  // namespace

Model read_model_file(const std::filesystem::path& path, const LoadOptions& options) {
  return guarding_memory([&] {
    return with_input_shapes(read_any_format(SharedBytes::map_file(path), path, options.signature),
                             options.input_shapes);
  });
}

Model read_model_bytes(std::span<const std::byte> bytes, const LoadOptions& options) {
  return guarding_memory([&] {
    return with_input_shapes(
        read_any_format(SharedBytes({bytes.begin(), bytes.end()}), {}, options.signature),
        options.input_shapes);
  });
}

}  // namespace anygpu::detail

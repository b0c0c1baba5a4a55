#include "api/read_model.hpp"

#include "api/guard.hpp"
#include "formats/gguf_model.hpp"
#include "formats/onednn_json.hpp"
#include "formats/onednn_model.hpp"
#include "formats/onnx_model.hpp"
#include "formats/rten_model.hpp"
#include "formats/tflite_model.hpp"

namespace anygpu::detail {
namespace {

Model read_any_format(OnnxSource source, const std::optional<std::filesystem::path>& path = {}) {
  const std::string_view bytes = source.bytes.text();
  if (is_gguf(bytes)) return read_gguf_model(source.bytes, path);
  if (is_tflite(bytes)) return read_tflite_model(source.bytes);
  if (is_json(bytes)) return onednn_model(read_onednn_json(bytes));
  if (is_rten(bytes)) return read_rten_model(source.bytes);
  return read_onnx_model(std::move(source));
}

}  // namespace

Model read_model_file(const std::filesystem::path& path) {
  return guarding_memory(
      [&] { return read_any_format({SharedBytes::map_file(path), path.parent_path()}, path); });
}

Model read_model_bytes(std::span<const std::byte> bytes) {
  return guarding_memory([&] { return read_any_format({SharedBytes({bytes.begin(), bytes.end()})}); });
}

}  // namespace anygpu::detail

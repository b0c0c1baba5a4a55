#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/constant.hpp"

namespace anygpu::detail {

/// The file that a message lies in.
struct OnnxSource {
  SharedBytes bytes;
  /// Where external data may lie. A model read from memory has no such place.
  std::optional<std::filesystem::path> folder;
  std::map<std::filesystem::path, SharedBytes> external_files;
};

struct NamedConstant {
  std::string name;
  ConstantPtr constant;
};

/// Reads a TensorProto, which lies in `source`, without copying its raw data.
NamedConstant read_onnx_tensor(std::string_view message, OnnxSource& source);

/// Reads a file that holds one TensorProto.
ConstantPtr read_onnx_tensor_file(OnnxSource source);

}  // namespace anygpu::detail

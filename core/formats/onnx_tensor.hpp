#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/constant.hpp"

namespace anygpu::detail {

/// The file that a message lies in.
struct OnnxSource {
  SharedBytes bytes;
  /// External data lies beside it. A model that is read from memory has none.
  std::optional<std::filesystem::path> path;
  std::map<std::filesystem::path, SharedBytes> external_files;
  /// Of a model that a plug-in wrote. The offset of a tensor's external data is then a position in this list.
  std::vector<SharedBytes> lent = {};
};

/// Reads a TensorProto, which lies in `source`, without copying its raw data.
ConstantPtr read_onnx_tensor(std::string_view message, OnnxSource& source);
/// Reads a SparseTensorProto into a dense constant.
ConstantPtr read_onnx_sparse_tensor(std::string_view message, OnnxSource& source);

/// Reads a file that holds one TensorProto.
ConstantPtr read_onnx_tensor_file(OnnxSource source);

}  // namespace anygpu::detail

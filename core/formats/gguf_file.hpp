#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>

#include "anygpu/types/metadata.hpp"
#include "base/bytes.hpp"
#include "base/shape.hpp"

// The container: keys with their values, and named tensors.
namespace anygpu::detail::gguf {

struct Tensor {
  Shape shape;  ///< The outermost axis first, unlike in the file.
  Index type;
  SharedBytes rest;  ///< From its first byte to the end of its file.
};

/// A value where it lies in the file. A vocabulary takes megabytes, so it is decoded only on request.
struct StoredValue {
  std::uint32_t type;
  std::string_view bytes;

  MetadataValue decoded() const;
};

struct File {
  SharedBytes bytes;  ///< Which the keys lie in.
  std::map<std::string_view, StoredValue> keys;
  std::map<std::string, Tensor> tensors;
};

/// Given its path, the first part of a split model brings the tensors of the parts beside it.
File read_file(const SharedBytes& bytes, const std::optional<std::filesystem::path>& path);

}  // namespace anygpu::detail::gguf

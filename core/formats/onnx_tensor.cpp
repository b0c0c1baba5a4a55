#include "formats/onnx_tensor.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/fail.hpp"
#include "formats/protobuf.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace {

struct TensorProto {
  std::string_view name;
  Shape dims;
  Index data_type = 0;
  Index data_location = 0;
  std::string_view raw_data;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<Index> integers;
  std::vector<std::string_view> external_data;

  explicit TensorProto(std::string_view message) {
    for (Fields fields(message); fields.next();) {
      fields.append(1, dims);
      fields.read(2, data_type);
      fields.append(4, floats);
      fields.append(5, integers);
      fields.append(7, integers);
      fields.read(8, name);
      fields.read(9, raw_data);
      fields.append(10, doubles);
      fields.append(11, integers);
      fields.append(13, external_data);
      fields.read(14, data_location);
    }
  }
};

/// The low `size` bytes of each value, end to end.
template <class T>
SharedBytes pack(const std::vector<T>& values, std::size_t size) {
  std::vector<std::byte> bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * size], &values[i], size);
  return SharedBytes(std::move(bytes));
}

std::size_t parse_size(std::string_view text) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail<ModelError>("expected a count of bytes, found '{}'", text);
  }
  return value;
}

/// A link may lead out of the folder as well as ".." can. One into the `blobs` of a Hugging Face cache is let
/// through, since that is how its snapshots hold all their files.
std::filesystem::path resolved(const std::filesystem::path& folder, const std::filesystem::path& location) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path home = fs::canonical(folder.empty() ? "." : folder, error);
  fs::path target = error ? fs::path() : fs::canonical(home / location, error);
  if (error) fail<ModelError>("expected a readable file: {}", error.message());
  const fs::path snapshots = target.parent_path().parent_path() / "snapshots";
  const auto lies_in = [](const fs::path& inner, const fs::path& outer) {
    return std::ranges::mismatch(outer, inner).in1 == outer.end();
  };
  if (lies_in(target, home) || (target.parent_path().filename() == "blobs" && lies_in(home, snapshots)))
    return target;
  fail<ModelError>("expected a path inside the model's folder, found a link that leads out of it");
}

SharedBytes read_external(const TensorProto& tensor, std::size_t expected_length, OnnxSource& source) {
  std::map<std::string_view, std::string_view> entries;
  for (const std::string_view entry : tensor.external_data) {
    std::string_view key;
    std::string_view value;
    for (Fields fields(entry); fields.next();) {
      fields.read(1, key);
      fields.read(2, value);
    }
    entries[key] = value;
  }
  const std::filesystem::path location = std::filesystem::path(entries["location"]).lexically_normal();
  try {
    if (!source.folder)
      fail<ModelError>("a model read from memory cannot refer to files; open it by its path");
    if (location.empty() || location.is_absolute() || *location.begin() == "..") {
      fail<ModelError>("expected a path inside the model's folder");
    }
    if (!source.external_files.contains(location)) {
      source.external_files[location] = SharedBytes::map_file(resolved(*source.folder, location));
    }
    const SharedBytes& file = source.external_files[location];
    const std::size_t offset = entries.contains("offset") ? parse_size(entries["offset"]) : 0;
    const std::size_t length = entries.contains("length") ? parse_size(entries["length"]) : expected_length;
    const std::size_t size = file.span().size();
    if (offset > size || length > size - offset) {
      fail<ModelError>("expected {} bytes at offset {}, found a file of {} bytes", length, offset, size);
    }
    return file.part(file.text().substr(offset, length));
  } catch (const Error&) {
    rethrow_within(fmt::format("external data '{}'", location.string()));
  }
}

ConstantPtr to_constant(const TensorProto& tensor, OnnxSource& source) {
  const DataType type = from_onnx_type(tensor.data_type);
  SharedBytes data = source.bytes.part(tensor.raw_data);
  if (tensor.data_location == 1) {
    data = read_external(tensor, element_count(tensor.dims) * size_of(type), source);
  } else if (tensor.raw_data.empty()) {
    data = type == DataType::float32   ? pack(tensor.floats, size_of(type))
           : type == DataType::float64 ? pack(tensor.doubles, size_of(type))
                                       : pack(tensor.integers, size_of(type));
  }
  return make_weight(type, tensor.dims, data);
}

}  // namespace

NamedConstant read_onnx_tensor(std::string_view message, OnnxSource& source) {
  const TensorProto tensor(message);
  try {
    return {std::string(tensor.name), to_constant(tensor, source)};
  } catch (const Error&) {
    rethrow_within(fmt::format("tensor '{}'", tensor.name));
  }
}

ConstantPtr read_onnx_tensor_file(OnnxSource source) {
  std::string found = describe_foreign(source.bytes.text());
  try {
    const TensorProto tensor(source.bytes.text());
    if (tensor.data_type != 0) return to_constant(tensor, source);
  } catch (const protozero::exception&) {
    if (source.bytes.text().starts_with('\x08')) found = "a truncated or damaged one";
  }
  fail<ModelError>("expected a .npy array or an ONNX tensor, found {}", found);
}

}  // namespace anygpu::detail

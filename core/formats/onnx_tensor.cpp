#include "formats/onnx_tensor.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/fail.hpp"
#include "formats/onnx_schema.hpp"
#include "formats/protobuf.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace {

/// The fields of a TensorProto. `integers` holds whichever of its three lists of integers the file uses.
struct TensorFields {
  std::string_view name;
  Shape dims;
  Index data_type = 0;
  Index data_location = 0;
  std::string_view raw_data;
  std::vector<float> floats;
  std::vector<double> doubles;
  std::vector<Index> integers;
  std::vector<std::string_view> external_data;

  explicit TensorFields(std::string_view message) {
    for (Fields fields(message); fields.next();) {
      fields.append(onnx::TensorProto::dims, dims);
      fields.read(onnx::TensorProto::data_type, data_type);
      fields.append(onnx::TensorProto::float_data, floats);
      fields.append(onnx::TensorProto::int32_data, integers);
      fields.append(onnx::TensorProto::int64_data, integers);
      fields.read(onnx::TensorProto::name, name);
      fields.read(onnx::TensorProto::raw_data, raw_data);
      fields.append(onnx::TensorProto::double_data, doubles);
      fields.append(onnx::TensorProto::uint64_data, integers);
      fields.append(onnx::TensorProto::external_data, external_data);
      fields.read(onnx::TensorProto::data_location, data_location);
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
    fail<ModelError>("the model is damaged: the offset or length '{}' is not a number of bytes", text);
  }
  return value;
}

/// Follows symbolic links, and refuses those that lead out of the folder. A link into the `blobs` of a
/// Hugging Face cache is allowed, since that is how its snapshots hold all their files.
std::filesystem::path resolved(const std::filesystem::path& folder, const std::filesystem::path& location) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path home = fs::canonical(folder.empty() ? "." : folder, error);
  fs::path target = error ? fs::path() : fs::canonical(home / location, error);
  if (error) fail<ModelError>("cannot read the file: {}; copy it along with the model", error.message());
  const fs::path snapshots = target.parent_path().parent_path() / "snapshots";
  const auto lies_in = [](const fs::path& inner, const fs::path& outer) {
    return std::ranges::mismatch(outer, inner).in1 == outer.end();
  };
  if (lies_in(target, home) || (target.parent_path().filename() == "blobs" && lies_in(home, snapshots)))
    return target;
  fail<ModelError>(
      "the file must lie inside the model's folder, but its path has a link that leads out of it; copy the "
      "file there instead");
}

SharedBytes read_external(const TensorFields& tensor, std::size_t expected_length, OnnxSource& source) {
  std::map<std::string_view, std::string_view> entries;
  for (const std::string_view entry : tensor.external_data) {
    entries[bytes_field(entry, onnx::StringStringEntryProto::key)] =
        bytes_field(entry, onnx::StringStringEntryProto::value);
  }
  const std::filesystem::path location = std::filesystem::path(entries["location"]).lexically_normal();
  try {
    if (!source.folder)
      fail<ModelError>("a model read from memory cannot refer to files; open it by its path");
    if (location.empty() || location.is_absolute() || *location.begin() == "..") {
      fail<ModelError>("expected a path inside the model's folder; for safety, no other file is read");
    }
    if (!source.external_files.contains(location)) {
      source.external_files[location] = SharedBytes::map_file(resolved(*source.folder, location));
    }
    const SharedBytes& file = source.external_files[location];
    const std::size_t offset = entries.contains("offset") ? parse_size(entries["offset"]) : 0;
    const std::size_t length = entries.contains("length") ? parse_size(entries["length"]) : expected_length;
    const std::size_t size = file.span().size();
    if (offset > size || length > size - offset) {
      fail<ModelError>(
          "expected {} bytes at offset {}, found a file of {} bytes; it is truncated or belongs to another "
          "model",
          length, offset, size);
    }
    return file.part(file.text().substr(offset, length));
  } catch (const Error&) {
    rethrow_within(fmt::format("external data '{}'", location.string()));
  }
}

ConstantPtr to_constant(const TensorFields& tensor, OnnxSource& source) {
  const DataType type = from_onnx_type(tensor.data_type);
  SharedBytes data = source.bytes.part(tensor.raw_data);
  if (tensor.data_location == static_cast<Index>(onnx::DataLocation::EXTERNAL)) {
    data = read_external(tensor, bytes_for(type, element_count(tensor.dims)), source);
  } else if (tensor.raw_data.empty()) {
    data = type == DataType::float32   ? pack(tensor.floats, size_of(type))
           : type == DataType::float64 ? pack(tensor.doubles, size_of(type))
                                       : pack(tensor.integers, size_of(type));
  }
  return make_weight(type, tensor.dims, data);
}

}  // namespace

NamedConstant read_onnx_tensor(std::string_view message, OnnxSource& source) {
  const TensorFields tensor(message);
  try {
    return {std::string(tensor.name), to_constant(tensor, source)};
  } catch (const Error&) {
    rethrow_within(fmt::format("tensor '{}'", tensor.name));
  }
}

ConstantPtr read_onnx_tensor_file(OnnxSource source) {
  std::string found = describe_foreign(source.bytes.text());
  try {
    const TensorFields tensor(source.bytes.text());
    if (tensor.data_type != 0) return to_constant(tensor, source);
  } catch (const protozero::exception&) {
    if (starts_with_integer_field(source.bytes.text(), onnx::TensorProto::dims))
      found = "a truncated or damaged one";
  }
  fail<ModelError>("expected a .npy array or an ONNX tensor, found {}", found);
}

}  // namespace anygpu::detail

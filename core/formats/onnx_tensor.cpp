#include "formats/onnx_tensor.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/fail.hpp"
#include "formats/onnx_schema.hpp"
#include "formats/protobuf.hpp"
#include "graph/onnx_types.hpp"
#include "os/paths.hpp"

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

/// Looks beside the model, and then beside its target if it is a link. It refuses a link that leads out of
/// both folders, unless into the `blobs` of a Hugging Face cache, since that is how its snapshots hold all
/// their files.
std::filesystem::path resolved(const std::filesystem::path& model, const std::filesystem::path& location) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path home = fs::canonical(model.has_parent_path() ? model.parent_path() : ".", error);
  const fs::path real_home = error ? fs::path() : fs::canonical(model, error).parent_path();
  fs::path target =
      error ? fs::path()
            : fs::canonical((fs::exists(home / location, error) ? home : real_home) / location, error);
  if (error) fail<ModelError>("cannot read the file: {}; copy it along with the model", error.message());
  const fs::path snapshots = target.parent_path().parent_path() / "snapshots";
  const auto lies_in = [](const fs::path& inner, const fs::path& outer) {
    return std::ranges::mismatch(outer, inner).in1 == outer.end();
  };
  if (lies_in(target, home) || lies_in(target, real_home) ||
      (target.parent_path().filename() == "blobs" && lies_in(home, snapshots)))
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
  if (!source.lent.empty()) return source.lent.at(parse_size(entries["offset"]));
  const std::filesystem::path location = os::path_of(entries["location"]).lexically_normal();
  try {
    if (!source.path) fail<ModelError>("a model read from memory cannot refer to files; open it by its path");
    if (location.empty() || location.has_root_path() || *location.begin() == "..") {
      fail<ModelError>("expected a path inside the model's folder; for safety, no other file is read");
    }
    if (!source.external_files.contains(location)) {
      source.external_files[location] = SharedBytes::map_file(resolved(*source.path, location));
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
    rethrow_within(fmt::format("external data '{}'", os::text_of(location)));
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

ConstantPtr read_onnx_tensor(std::string_view message, OnnxSource& source) {
  return to_constant(TensorFields(message), source);
}

ConstantPtr read_onnx_sparse_tensor(std::string_view message, OnnxSource& source) {
  using Field = onnx::SparseTensorProto;
  const ConstantPtr values = read_onnx_tensor(bytes_field(message, Field::values), source);
  const ConstantPtr indices = read_onnx_tensor(bytes_field(message, Field::indices), source);
  Shape shape;
  for (Fields fields(message); fields.next();) fields.append(Field::dims, shape);
  if (element_count(shape) > 1 << 28) {
    fail<UnsupportedError>(
        "sparse tensors of more than 2^28 elements are unsupported, and this one has the shape {}",
        describe(shape));
  }
  // An index is a row-major position, or else a row of coordinates.
  const Shape sizes = indices->shape.size() == 2 ? shape : Shape{element_count(shape)};
  const Index count = element_count(values->shape);
  if (element_count(indices->shape) != count * std::ssize(sizes))
    fail<ModelError>("expected indices for {} sparse values, found the shape {}", count,
                     describe(indices->shape));
  std::vector<std::byte> dense(bytes_for(values->form, element_count(shape)));
  for (Index i = 0, next = 0; i < count; ++i) {
    Index position = 0;
    for (const Index size : sizes) {
      const auto index = indices->at<Index>(next++);
      if (index < 0 || index >= size)
        fail<ModelError>("the sparse index {} lies outside the shape {}", index, describe(shape));
      position = position * size + index;
    }
    convert({values->form, values->bytes().data(), i}, {values->form, dense.data(), position}, 1);
  }
  return make_weight(values->type, shape, SharedBytes(std::move(dense)));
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

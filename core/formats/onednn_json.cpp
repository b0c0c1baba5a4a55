#include "formats/onednn_json.hpp"

#include <nlohmann/json.hpp>
#include <ranges>

#include "formats/onednn_model.hpp"
#include "formats/reading.hpp"

namespace anygpu::detail {
namespace {

using Json = nlohmann::json;

/// oneDNN's mark of an unknown size, stride or rank.
constexpr Index unknown = std::numeric_limits<Index>::min();

[[noreturn]] void fail_type(std::string_view expected, std::string_view field, const Json& found) {
  fail<ModelError>("expected {} for '{}', found {}", expected, field,
                   found.is_primitive() && !found.is_string() ? found.dump() : found.type_name());
}

const Json& member(const Json& object, const char* field) {
  if (!object.is_object() || !object.contains(field)) fail<ModelError>("the field '{}' is missing", field);
  return object[field];
}

template <class T>
T as(const Json& value, std::string_view field) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (!value.is_string()) fail_type("a string", field, value);
  } else if constexpr (std::is_same_v<T, float>) {
    if (!value.is_number()) fail_type("a number", field, value);
  } else if (!value.is_number_integer()) {
    fail_type("an integer", field, value);
  }
  return value.get<T>();
}

template <class Read>
auto list_of(const Json& value, std::string_view field, Read read) {
  if (!value.is_array()) fail_type("an array", field, value);
  std::vector<decltype(read(value, field))> items;
  for (const Json& item : value) items.push_back(read(item, field));
  return items;
}

std::optional<DataType> from_onednn_type(const std::string& name) {
  using enum DataType;
  static constexpr std::pair<std::string_view, DataType> types[] = {{"f32", float32},
                                                                    {"f16", float16},
                                                                    {"bf16", bfloat16},
                                                                    {"f64", float64},
                                                                    {"s64", int64},
                                                                    {"s32", int32},
                                                                    {"s8", int8},
                                                                    {"u8", uint8},
                                                                    {"s4", int4},
                                                                    {"u4", uint4},
                                                                    {"boolean", boolean},
                                                                    {"f8_e4m3", float8_e4m3},
                                                                    {"f8_e5m2", float8_e5m2}};
  if (name == "undef") return std::nullopt;
  for (const auto& [known, type] : types) {
    if (known == name) return type;
  }
  fail<UnsupportedError>("the 'dtype' '{}' is unsupported; the supported types are {}", name,
                         fmt::join(std::views::keys(types), ", "));
}

dnn::LogicalTensor read_tensor(const Json& entry, std::string_view field) {
  try {
    dnn::LogicalTensor tensor{as<Index>(member(entry, "id"), "id"),
                              from_onednn_type(as<std::string>(member(entry, "dtype"), "dtype"))};
    if (entry.contains("shape")) tensor.shape = list_of(entry["shape"], "shape", as<Index>);
    if (tensor.shape == Shape{unknown}) tensor.shape.reset();
    if (entry.contains("stride") && tensor.shape &&
        !(entry.contains("layout_type") && entry["layout_type"] == "any")) {
      tensor.strides = list_of(entry["stride"], "stride", as<Index>);
    }
    if (std::ranges::count(tensor.strides, unknown) > 0) tensor.strides.clear();
    return tensor;
  } catch (const Error&) {
    rethrow_within(field);
  }
}

dnn::Attribute read_attribute(const Json& entry, std::string_view name) {
  if (!entry.is_object() || !entry.contains("type") || !entry.contains("value"))
    fail_type("an object with a type and a value", name, entry);
  const auto type = as<std::string>(entry["type"], name);
  const Json& value = entry["value"];
  if (type == "string") return as<std::string>(value, name);
  if (type == "bool") return value.is_boolean() ? value.get<bool>() : as<Index>(value, name) != 0;
  if (type == "s64") return as<Index>(value, name);
  if (type == "f32") return as<float>(value, name);
  if (type == "s64[]") return list_of(value, name, as<Index>);
  if (type == "f32[]") return list_of(value, name, as<float>);
  fail<ModelError>("expected the type string, bool, s64, f32, s64[] or f32[] for '{}', found '{}'", name,
                   type);
}

dnn::Op read_op(const Json& entry, Index position) {
  dnn::Op op{position, "?"};
  try {
    op.id = as<Index>(member(entry, "id"), "id");
    if (entry.contains("name")) op.name = as<std::string>(entry["name"], "name");
    op.kind = as<std::string>(member(entry, "kind"), "kind");
    op.inputs = list_of(member(entry, "inputs"), "inputs", read_tensor);
    op.outputs = list_of(member(entry, "outputs"), "outputs", read_tensor);
    if (!entry.contains("attrs")) return op;
    if (!entry["attrs"].is_object()) fail_type("an object", "attrs", entry["attrs"]);
    for (const auto& item : entry["attrs"].items())
      op.attributes[item.key()] = read_attribute(item.value(), item.key());
    return op;
  } catch (const Error&) {
    rethrow_within(label_of(op));
  }
}

/// Refuses text that nests too deep or is not JSON. A syntax error says which op and field it had reached.
void check_syntax(std::string_view text) {
  int ops = 0;
  std::string field;
  // This pass keeps no values. With a callback, the parser searches an array again for each object that it
  // adds, which would take quadratic time.
  const auto follow = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > max_nesting)
      fail<ModelError>("the JSON is nested too deeply for a oneDNN graph: it may be at most {} deep",
                       max_nesting);
    if (event == Json::parse_event_t::object_start && depth == 2) ++ops;
    if (event == Json::parse_event_t::key) field = parsed.get<std::string>();
    return false;
  };
  try {
    std::ignore = Json::parse(text, follow);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail<ModelError>("the JSON is damaged after the field '{}'{}: {}", field,
                     ops > 0 ? fmt::format(" of the op at position {}", ops - 1) : "",
                     cause.substr(cause.find("] ") + 2));
  }
}

}  // namespace

bool is_json(std::string_view bytes) {
  const std::size_t first = bytes.find_first_not_of(" \t\r\n", bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
  // A binary format may start with such bytes too, but has a zero among its first few.
  return first != std::string_view::npos && bytes[first] == '{' &&
         bytes.substr(0, 8).find('\0') == std::string_view::npos;
}

std::vector<dnn::Op> read_onednn_json(std::string_view text) {
  check_syntax(text);
  const Json root = Json::parse(text);
  Index position = 0;
  return list_of(member(root, "graph"), "graph",
                 [&](const Json& entry, std::string_view) { return read_op(entry, position++); });
}

}  // namespace anygpu::detail

#include "formats/tflite_model.hpp"

#include <set>

#include "formats/reading.hpp"
#include "formats/tflite_reader.hpp"

namespace anygpu::detail {
namespace tflite {
namespace {

FlatTable find_signature(const FlatTable& root, const std::string& name) {
  std::vector<std::string> names;
  for (const FlatTable& signature : root.tables(ModelTable::signature_defs)) {
    if (signature.text(SignatureDef::signature_key) == name) return signature;
    names.push_back(fmt::format("'{}'", signature.text(SignatureDef::signature_key)));
  }
  fail<InputError>("the model has no signature named '{}'; it has {}", name,
                   names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
}

/// Tensors by their ids, with the ports that they are.
using Ports = std::vector<std::pair<Index, Port>>;

/// The ports have distinct names. A signature gives its own, in its own order.
Ports ports_of(const Reader& reader, SubGraph side, const std::optional<FlatTable>& signature) {
  Ports ports;
  if (signature) {
    for (const FlatTable& entry :
         signature->tables(side == SubGraph::inputs ? SignatureDef::inputs : SignatureDef::outputs)) {
      const Index id = entry.get<std::uint32_t>(TensorMap::tensor_index);
      ports.emplace_back(id, reader.tensor(id).port()).second.name = entry.text(TensorMap::name);
    }
  } else {
    for (const Index id : reader.port_tensors(side)) ports.emplace_back(id, reader.tensor(id).port());
  }
  std::set<std::string> names;
  for (auto& [id, port] : ports) {
    while (!names.insert(port.name).second) port.name += fmt::format("_{}", names.size());
  }
  return ports;
}

Model read_main(File& file, const std::optional<FlatTable>& signature) {
  Body body;
  Model& model = body.model;
  for (std::size_t i = 0; i < file.variables.size(); ++i) body.variables.push_back(model.add_value());
  const Values pasts = body.variables;
  Reader reader(file, signature ? signature->get<std::uint32_t>(SignatureDef::subgraph_index) : 0, body);

  std::map<Index, ValueId> inputs;
  for (const auto& [id, port] : ports_of(reader, SubGraph::inputs, signature)) {
    inputs[id] = body.add_inputs(1)[0];
    model.inputs.back() = port;
  }
  Operands arguments;
  for (const Index id : reader.port_tensors(SubGraph::inputs)) {
    if (!inputs.contains(id))
      fail_damaged("the signature has no name for the input '{}'", reader.tensor(id).name);
    arguments.push_back({inputs[id]});
  }
  reader.call(arguments);
  for (const auto& [id, port] : ports_of(reader, SubGraph::outputs, signature)) {
    model.outputs.push_back(port);
    model.output_values.push_back(reader.value_of(id));
  }
  for (const auto& [id, value] : inputs) reader.value_of(id);  // This notes a type that is unsupported.

  for (std::size_t i = 0; i < pasts.size(); ++i) {
    auto [key, port, initial] = file.variables[i];
    port.name = key;
    const bool says_it_has_run = key == has_run_key;
    const ValueId present =
        says_it_has_run
            ? model.add_value(make_constant(DataType::boolean, DataType::uint8, {}, {std::byte{1}}))
            : body.variables[i];
    model.own_caches.push_back({port, pasts[i], present, initial});
  }
  model.has_resource_variables = file.has_resource_variables;
  model.shortcomings = file.shortcomings;
  if (model.outputs.empty()) fail_without_outputs();
  return std::move(model);
}

}  // namespace
}  // namespace tflite

bool is_tflite(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

Model read_tflite_model(const SharedBytes& file, const std::optional<std::string>& signature,
                        std::span<const SharedBytes> lent) {
  const std::string_view buffer = file.text().substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size(),
                                 max_nesting, 64 * max_nodes);
  const FlatTable root(verifier, buffer);
  if (const auto version = root.get<std::uint32_t>(tflite::ModelTable::version);
      version != tflite::schema_version) {
    fail<UnsupportedError>("version {} of TFLite's schema is unsupported; convert the model to version {}",
                           version, tflite::schema_version);
  }
  tflite::File parts{root.tables(tflite::ModelTable::operator_codes),
                     root.tables(tflite::ModelTable::subgraphs),
                     {file, root.tables(tflite::ModelTable::buffers), lent}};
  const std::optional<FlatTable> chosen =
      signature ? std::optional(tflite::find_signature(root, *signature)) : std::nullopt;
  Model model = tflite::read_main(parts, chosen);
  if (parts.variables.empty()) return model;
  parts.items_read = 0;
  return tflite::read_main(parts, chosen);
}

}  // namespace anygpu::detail

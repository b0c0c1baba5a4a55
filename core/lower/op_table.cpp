#include "lower/op_table.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/onednn/op_tables.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

std::span<const OpRow> control_ops() {
  static constexpr OpRow rows[] = {
      {"If", 1, 1, "then_branch else_branch"},
      {"Loop", 0, any_number, "body"},
      {"Scan", 0, any_number,
       "body directions num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
       "scan_output_directions"},
      {"SequenceMap", 1, any_number, "body"},
      {"Optional", 0, 1, "type"},
      {"OptionalHasElement", 0, 1, ""},
      {"OptionalGetElement", 1, 1, ""},
      {"SequenceEmpty", 0, 0, "dtype"},
      {"SequenceConstruct", 1, any_number, ""},
      {"SequenceAt", 2, 2, ""},
      {"SequenceInsert", 2, 3, ""},
      {"SequenceErase", 1, 2, ""},
      {"SequenceLength", 1, 1, ""},
      {"ConcatFromSequence", 1, 1, "axis new_axis"},
      {"SplitToSequence", 1, 2, "axis keepdims"},
      {nonce_kind, 0, 0, ""},
      {gguf_lookup_kind, 2, 2, "type"},
  };
  return rows;
}

const std::map<std::string_view, const OpRow*>& op_table() {
  static const auto table = [] {
    std::map<std::string_view, const OpRow*> rows;
    const auto add = [&](const auto& tables) {
      for (const auto table : tables) {
        for (const OpRow& row : table()) rows[row.kind] = &row;
      }
    };
    add(onnx_tables);
    add(armnn_tables);
    add(onednn_tables);
    add(tflite_tables);
    add(std::array{control_ops});
    return rows;
  }();
  return table;
}

constexpr std::string_view where_ops_are_listed = "`anygpu ops` and docs/ops.md list the supported ops";

/// These attributes are not sizes, or are clamped before anything is computed from them.
bool may_be_huge(std::string_view attribute) {
  constexpr std::string_view names[] = {
      "seed", "start", "starts", "end", "ends", "int64_activation_min", "int64_activation_max"};
  return std::ranges::count(names, attribute) > 0 || attribute.ends_with("_mask");
}

void check_operand_counts(const OpRow& row, const Node& node) {
  const std::size_t count = node.listed_inputs();
  if (count < row.required_inputs)
    fail<ModelError>("expected at least {} inputs, found {}", row.required_inputs, count);
  if (count > row.most_inputs)
    fail<ModelError>("expected at most {} inputs, found {}", row.most_inputs, count);
  for (std::size_t input = 0; input < row.required_inputs; ++input) {
    if (node.inputs[input] == no_value) fail<ModelError>("input {} is required, but is left out", input);
  }
  if (node.outputs.empty()) fail<ModelError>("the node has no outputs");
}

void check_attributes(const OpRow& row, const Node& node) {
  const std::vector<std::string_view> handled = pieces(row.attributes, ' ');
  std::vector<std::string_view> others;
  for (const auto& [name, value] : node.attributes) {
    if (const auto* list = std::get_if<Shape>(&value); list && !may_be_huge(name))
      check_magnitudes(*list, fmt::format("'{}'", name));
    if (const auto* one = std::get_if<Index>(&value); one && !may_be_huge(name))
      check_magnitudes({*one}, fmt::format("'{}'", name));
    if (std::ranges::count(handled, name) == 0) others.push_back(name);
  }
  if (others.empty()) return;
  fail<UnsupportedError>("the attribute{} '{}' {} not supported; this op takes {}",
                         others.size() > 1 ? "s" : "", fmt::join(others, "', '"),
                         others.size() > 1 ? "are" : "is",
                         handled.empty() ? "none" : fmt::to_string(fmt::join(handled, ", ")));
}

/// The nodes of one kind that the table lacks.
struct UnknownOp {
  const Node* first;
  std::size_t count = 0;
};

/// In the order in which the model first uses them.
std::vector<UnknownOp> unknown_ops_of(const Model& model) {
  std::vector<UnknownOp> ops;
  std::map<std::string_view, std::size_t> positions;
  for_each_node(model, [&](const Node& node) {
    if (is_known_op(node.kind)) return;
    const auto [entry, is_new] = positions.try_emplace(node.shown_kind(), ops.size());
    if (is_new) ops.push_back({&node});
    ++ops[entry->second].count;
  });
  return ops;
}

/// A file's names may have any length. The cut falls between UTF-8 characters.
std::string shortened(const std::string& name) {
  std::size_t size = 80;
  if (name.size() <= size) return name;
  while (size > 0 && (name[size] & 0xc0) == 0x80) --size;
  return name.substr(0, size) + "...";
}

std::string describe_unknown(const UnknownOp& op) {
  const std::string nodes = op.count == 1 ? "node" : fmt::format("{} nodes, first", op.count);
  return fmt::format("{} ({} '{}')", shortened(op.first->shown_kind()), nodes, shortened(op.first->name));
}

/// Why anygpu does not mean to support an op, if it does not.
std::optional<std::string_view> reason_to_leave_out(std::string_view name) {
  if (name.starts_with("String") || name == "RegexFullMatch" || name == "TfIdfVectorizer")
    return "ops on strings are out of anygpu's scope, so tokenise before the model";
  if (name == "ImageDecoder") return "image decoding is out of anygpu's scope, so decode before the model";
  if (name.starts_with("ai.onnx.preview.training.") || name.starts_with("ai.onnx.training."))
    return "ONNX's training ops are out of anygpu's scope";
  if (name.starts_with("ai.onnx.ml."))
    return "the classical machine learning of ai.onnx.ml is out of anygpu's scope";
  if (name.starts_with("com.microsoft.nchwc."))
    return "com.microsoft.nchwc is for one kind of CPU, so save the model at ONNX Runtime's extended level "
           "or below";
  if (name.starts_with("Flex"))
    return "Flex ops need TensorFlow itself, so convert the model with builtins only";
  return std::nullopt;
}

constexpr std::size_t most_listed = 30;

std::string describe_unknown_ops(const std::vector<UnknownOp>& ops) {
  std::vector<std::string> listed(std::min(ops.size(), most_listed));
  std::ranges::transform(std::span(ops).first(listed.size()), listed.begin(), describe_unknown);
  if (ops.size() > most_listed)
    listed.push_back(fmt::format("and {} more that `anygpu inspect` shows", ops.size() - most_listed));
  std::vector<std::string_view> remarks;
  for (const UnknownOp& op : ops) {
    const std::optional<std::string_view> reason = reason_to_leave_out(op.first->shown_kind());
    if (reason && std::ranges::count(remarks, *reason) == 0) remarks.push_back(*reason);
  }
  remarks.push_back(where_ops_are_listed);
  return fmt::format("the model uses {} unsupported op{}: {}; {}", ops.size(), ops.size() == 1 ? "" : "s",
                     fmt::join(listed, ", "), fmt::join(remarks, "; "));
}

/// What the op table finds wrong with the nodes of known kinds.
struct Findings {
  void add_nodes_of(const Model& model, const std::string& within) {
    for (const Node& node : model.nodes) {
      const auto place = [&] { return within + node.label(); };
      try {
        if (is_known_op(node.kind)) check_against_op_table(node);
      } catch (const UnsupportedError& error) {
        if (seen.emplace(node.kind, error.what()).second)
          unsupported.push_back(fmt::format("{}: {}", place(), error.what()));
      } catch (const ModelError& error) {
        if (!invalid) invalid = fmt::format("{}: {}", place(), error.what());
      }
      for (const auto& [name, value] : node.attributes) {
        if (const auto* body = std::get_if<Subgraph>(&value)) add_nodes_of(*body->model, place() + ": ");
      }
    }
  }

  std::vector<std::string> unsupported;
  std::optional<std::string> invalid;
  std::set<std::pair<std::string, std::string>> seen;
};

}  // namespace

std::vector<std::string_view> op_kinds() {
  std::vector<std::string_view> kinds;
  for (const auto& [kind, row] : op_table()) {
    if (!kind.starts_with("anygpu.")) kinds.push_back(kind);
  }
  return kinds;
}

bool is_known_op(std::string_view kind) { return op_table().contains(kind); }

const OpRow& find_op(std::string_view kind) {
  const auto row = op_table().find(kind);
  if (row == op_table().end()) fail<UnsupportedError>("this op is unsupported; {}", where_ops_are_listed);
  return *row->second;
}

void for_each_node(const Model& model, const std::function<void(const Node&)>& visit) {
  for (const Node& node : model.nodes) {
    visit(node);
    for (const auto& [name, value] : node.attributes) {
      if (const auto* body = std::get_if<Subgraph>(&value)) for_each_node(*body->model, visit);
    }
  }
}

void check_against_op_table(const Node& node) {
  const OpRow& row = find_op(node.kind);
  check_operand_counts(row, node);
  check_attributes(row, node);
}

void check_node(const Node& node) {
  try {
    check_against_op_table(node);
    for (const auto& [name, value] : node.attributes) {
      if (const auto* body = std::get_if<Subgraph>(&value))
        std::ranges::for_each(body->model->nodes, check_node);
    }
  } catch (const Error&) {
    rethrow_within(node.label());
  }
}

void check_model(const Model& model) {
  Findings findings;
  std::vector<std::string>& lacking = findings.unsupported;
  if (const std::vector<UnknownOp> unknown = unknown_ops_of(model); !unknown.empty())
    lacking.push_back(describe_unknown_ops(unknown));
  for (const auto& [what, place] : model.shortcomings) lacking.push_back(fmt::format("{}: {}", place, what));
  findings.add_nodes_of(model, "");
  if (const std::size_t count = lacking.size(); count > most_listed) {
    lacking.resize(most_listed);
    lacking.push_back(fmt::format("{} more that `anygpu inspect` shows", count - most_listed));
  }
  if (!lacking.empty()) fail<UnsupportedError>("{}", fmt::join(lacking, ". Also, "));
  if (findings.invalid) throw ModelError(*findings.invalid);
}

}  // namespace anygpu::detail

#include "excerpt.hpp"

#include "base/fail.hpp"
#include "options.hpp"

namespace anygpu::litert {
namespace {

namespace schema = detail::tflite;
using detail::fail;
using schema::Param;

/// What the subgraphs of one model share.
struct ModelParts {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<Written> codes;
  std::vector<Written> graphs{1};                   ///< The main one is written last.
  std::vector<detail::Excerpt::Weight> weights{1};  ///< The first is for the tensors that have no data.
  int depth = 0;
};

class GraphWriter {
 public:
  GraphWriter(ModelParts& model, const Subgraph& graph) : model_(model), graph_(graph) {}

  /// What the ops so far read that is neither constant nor made by one of them.
  const std::vector<int>& inputs() const { return inputs_; }

  void add_op(int index) {
    if (!added_.insert(index).second) return;
    const Subgraph::Op& op = graph_.op(index);
    for (const int id : items_of(op.node.inputs)) {
      if (id == no_tensor || positions_.contains(id)) continue;
      if (const int unpacker = graph_.unpacker_of(id); unpacker >= 0) {
        add_op(unpacker);
      } else if (graph_.tensor(id).allocation != Allocation::constant) {
        inputs_.push_back(id);
      }
      position_of(id);
    }
    Table table(model_.builder);
    table.number<std::uint32_t>(schema::Operator::opcode_index, add_code(op))
        .list(schema::Operator::inputs, positions_of(items_of(op.node.inputs)))
        .list(schema::Operator::outputs, positions_of(items_of(op.node.outputs)))
        .list(schema::Operator::intermediates, positions_of(items_of(op.node.intermediates)));
    if (op.is(BuiltinOperator::CUSTOM)) {
      table.list(schema::Operator::custom_options,
                 std::span(op.node.custom_options, op.node.custom_options_size));
    } else if (op.node.params) {
      table.child(op.code < static_cast<int>(BuiltinOperator::STABLEHLO_LOGISTIC)
                      ? schema::Operator::builtin_options
                      : schema::Operator::builtin_options_2,
                  options_of(op));
    }
    ops_.push_back(table.finish());
  }

  Written finish(std::span<const int> inputs, std::span<const int> outputs) {
    Table table(model_.builder);
    table.list(schema::SubGraph::inputs, positions_of(inputs))
        .list(schema::SubGraph::outputs, positions_of(outputs));
    return table.list(schema::SubGraph::operators, ops_).list(schema::SubGraph::tensors, tensors_).finish();
  }

 private:
  std::size_t add_code(const Subgraph::Op& op) {
    model_.codes.push_back(Table(model_.builder)
                               .number(schema::OperatorCode::builtin_code, op.code)
                               .number<std::int32_t>(schema::OperatorCode::version, op.version)
                               .text(schema::OperatorCode::custom_code,
                                     op.is(BuiltinOperator::CUSTOM) ? op.custom_name : nullptr)
                               .finish());
    return model_.codes.size() - 1;
  }

  Written options_of(const Subgraph::Op& op) {
    const bool is_known = op.code < std::ssize(schema::builtin_names);
    const schema::Params* layout =
        is_known ? schema::find_params(static_cast<BuiltinOperator>(op.code)) : nullptr;
    if (!layout) fail<UnsupportedError>("the delegate does not read this op's options");
    const std::span inputs = items_of(op.node.inputs);
    Table table(model_.builder);
    write_options(table, *layout, op.node.params,
                  inputs.empty() ? 0 : items_of(graph_.tensor(inputs[0]).dims).size(),
                  [&](int index, Param::Kind role) { return add_graph(op, index, role); });
    return table.finish();
  }

  std::int32_t add_graph(const Subgraph::Op& caller, int index, Param::Kind role) {
    constexpr int most_depth = 16;
    Context& context = graph_.context();
    Context* acquired = nullptr;
    if (model_.depth == most_depth || context.acquire_subgraph(&context, index, &acquired) != Status::ok)
      fail<UnsupportedError>("subgraph {} cannot be read", index);
    const std::shared_ptr<void> releaser(nullptr, [&](void*) { context.release_subgraph(&context, index); });
    const Subgraph callee(*acquired);
    GraphWriter writer(model_, callee);
    ++model_.depth;
    for (const int op : callee.plan()) writer.add_op(op);
    --model_.depth;
    const std::vector<int> results(callee.outputs().begin(), callee.outputs().end());
    model_.graphs.push_back(role == Param::combining_graph
                                ? writer.finish({}, {})
                                : writer.finish(arguments_of(callee, caller), results));
    return static_cast<std::int32_t>(model_.graphs.size() - 1);
  }

  /// LiteRT does not tell a delegate the order of a subgraph's ports. It is certain only for one result, and
  /// for arguments that come first and bear the converter's names.
  static std::vector<int> arguments_of(const Subgraph& callee, const Subgraph::Op& caller) {
    std::vector<int> arguments;
    for (int id = 0; id < caller.node.inputs->size; ++id) {
      const char* name = callee.tensor(id).name;
      if (name && std::string_view(name).ends_with(fmt::format("arg{}", id))) arguments.push_back(id);
    }
    if (std::ssize(arguments) != caller.node.inputs->size || callee.outputs().size() != 1)
      fail<UnsupportedError>("the order of the subgraph's inputs and outputs is unknown");
    return arguments;
  }

  std::vector<std::int32_t> positions_of(std::span<const int> ids) {
    std::vector<std::int32_t> positions;
    for (const int id : ids) positions.push_back(position_of(id));
    return positions;
  }

  std::int32_t position_of(int id) {
    if (id == no_tensor) return no_tensor;
    const auto [entry, is_new] = positions_.try_emplace(id, tensors_.size());
    if (!is_new) return entry->second;
    tensors_.emplace_back();
    const Written written = tensor_table(graph_.tensor(id));
    tensors_[entry->second] = written;
    return entry->second;
  }

  Written tensor_table(const LiteTensor& tensor) {
    Table table(model_.builder);
    table.text(schema::Tensor::name, tensor.name)
        .number(schema::Tensor::type, schema_type_of(tensor))
        .number(schema::Tensor::is_variable, tensor.is_variable)
        .list(schema::Tensor::shape, items_of(tensor.dims));
    if (tensor.allocation == Allocation::constant) {
      table.number<std::uint32_t>(schema::Tensor::buffer, model_.weights.size());
      model_.weights.push_back({{tensor.data, tensor.bytes}});
    }
    if (tensor.quantization.kind != Quantized::no)
      table.child(schema::Tensor::quantization, quantization_of(tensor));
    if (tensor.sparsity) table.child(schema::Tensor::sparsity, sparsity_of(*tensor.sparsity));
    return table.finish();
  }

  Written quantization_of(const LiteTensor& tensor) {
    using Field = schema::QuantizationParameters;
    Table table(model_.builder);
    if (tensor.quantization.kind == Quantized::affine) {
      const auto& [scales, zero_points, axis] =
          *static_cast<const AffineQuantization*>(tensor.quantization.params);
      const std::span points = items_of(zero_points);
      return table.list(Field::scale, items_of(scales))
          .list(Field::zero_point, std::vector<std::int64_t>(points.begin(), points.end()))
          .number(Field::quantized_dimension, axis)
          .finish();
    }
    if (tensor.quantization.kind != Quantized::blockwise)
      fail<UnsupportedError>("this quantisation is unsupported");
    const auto& [scales, zero_points, size] =
        *static_cast<const BlockwiseQuantization*>(tensor.quantization.params);
    Table blocks(model_.builder);
    blocks.number(schema::BlockwiseQuantization::scales, position_of(scales))
        .number(schema::BlockwiseQuantization::zero_points,
                zero_points > 0 ? position_of(zero_points) : no_tensor)
        .number(schema::BlockwiseQuantization::block_size, size);
    return table.child(Field::details, blocks.finish())
        .number(Field::details_type,
                static_cast<std::uint8_t>(schema::QuantizationDetails::BlockwiseQuantization))
        .finish();
  }

  Written sparsity_of(const Sparsity& sparsity) {
    using Field = schema::DimensionMetadata;
    constexpr auto of_ints = static_cast<std::uint8_t>(schema::SparseIndexVector::Int32Vector);
    const auto vector_of = [&](const Ints* items) {
      return Table(model_.builder).list(schema::IndexVector::values, items_of(items)).finish();
    };
    std::vector<Written> levels;
    for (const auto& [format, dense_size, segments, indices] :
         std::span(sparsity.levels, sparsity.level_count)) {
      Table level(model_.builder);
      level.number<std::uint8_t>(Field::format, format).number<std::int32_t>(Field::dense_size, dense_size);
      if (static_cast<schema::DimensionType>(format) != schema::DimensionType::DENSE) {
        level.number(Field::array_segments_type, of_ints).child(Field::array_segments, vector_of(segments));
        level.number(Field::array_indices_type, of_ints).child(Field::array_indices, vector_of(indices));
      }
      levels.push_back(level.finish());
    }
    return Table(model_.builder)
        .list(schema::SparsityParameters::traversal_order, items_of(sparsity.traversal_order))
        .list(schema::SparsityParameters::block_map, items_of(sparsity.block_map))
        .list(schema::SparsityParameters::dim_metadata, levels)
        .finish();
  }

  ModelParts& model_;
  const Subgraph& graph_;
  std::set<int> added_;
  std::map<int, std::int32_t> positions_;  ///< Of LiteRT's tensors among those that are written.
  std::vector<int> inputs_;
  std::vector<Written> tensors_;
  std::vector<Written> ops_;
};

}  // namespace

LiteExcerpt excerpt_of(const Subgraph& graph, std::span<const int> ops, std::span<const int> outputs) {
  ModelParts model;
  GraphWriter writer(model, graph);
  for (const int op : ops) writer.add_op(op);
  LiteExcerpt result{{}, writer.inputs(), {outputs.begin(), outputs.end()}};
  std::ranges::copy_if(result.inputs, std::back_inserter(result.outputs),
                       [&](int id) { return graph.tensor(id).is_variable != 0; });
  model.graphs[0] = writer.finish(result.inputs, result.outputs);
  model.builder.Finish(Table(model.builder)
                           .number(schema::ModelTable::version, schema::schema_version)
                           .list(schema::ModelTable::operator_codes, model.codes)
                           .list(schema::ModelTable::subgraphs, model.graphs)
                           .finish(),
                       "TFL3");
  result.excerpt = {
      {reinterpret_cast<const char*>(model.builder.GetBufferPointer()), model.builder.GetSize()},
      std::move(model.weights)};
  return result;
}

}  // namespace anygpu::litert

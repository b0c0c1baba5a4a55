#include "formats/reading.hpp"
#include "formats/tflite_reader.hpp"

namespace anygpu::detail::tflite {
namespace {

/// New inputs of a subgraph's body in place of these, and then one for each variable.
Operands parameters_for(Body& body, Operands arguments, std::size_t variables) {
  for (Operand& argument : arguments) argument.value = body.add_inputs(1)[0];
  body.variables = body.add_inputs(variables);
  return arguments;
}

void append_values(Values& values, const Operands& operands) {
  for (const Operand& operand : operands) values.push_back(operand.value);
}

/// The variables follow the outputs.
std::shared_ptr<const Model> with_outputs(Body body, Values outputs) {
  outputs.insert(outputs.end(), body.variables.begin(), body.variables.end());
  body.model.outputs.resize(outputs.size());
  body.model.output_values = std::move(outputs);
  return std::make_shared<const Model>(std::move(body.model));
}

void require_results(const Operands& results, std::size_t count) {
  if (results.size() != count)
    fail_damaged("a subgraph gives {} outputs where {} are needed", results.size(), count);
}

}  // namespace

Values Body::add_inputs(std::size_t count) {
  Values values(count);
  for (ValueId& value : values) value = model.input_values.emplace_back(model.add_value());
  model.inputs.resize(model.input_values.size());
  return values;
}

void Reader::define(Index id, const Operand& operand) {
  tensor(id);
  values_[id] = operand.value;
  if (operand.resource) resources_[id] = *operand.resource;
}

Operand Reader::operand_of(Index id) {
  const auto resource = resources_.find(id);
  return resource == resources_.end() ? Operand{value_of(id)} : Operand{values_[id], resource->second};
}

Operands Reader::operands_of(const Shape& ids) {
  Operands operands;
  for (const Index id : ids) {
    if (id == no_tensor) fail_damaged("an input of this op is missing, though none is optional");
    operands.push_back(operand_of(id));
  }
  return operands;
}

Operands Reader::call(const Operands& arguments) {
  const Shape inputs = graph_.integers(SubGraph::inputs);
  if (inputs.size() != arguments.size())
    fail_damaged("a subgraph that takes {} inputs is called with {}", inputs.size(), arguments.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) define(inputs[i], arguments[i]);
  for (const FlatTable& op : graph_.tables(SubGraph::operators)) read_operator(op);
  Operands results;
  for (const Index id : graph_.integers(SubGraph::outputs)) results.push_back(operand_of(id));
  return results;
}

Operands Reader::call(Index graph, Body& body, const Operands& arguments, bool initializes) const {
  return Reader(file_, graph, body, depth_ + 1, initializes || initializes_).call(arguments);
}

bool Reader::read_call_or_variable(Node& node, BuiltinOperator code, const FlatTable& op) {
  const FlatTable options = op.table(Operator::builtin_options);
  const Shape inputs = op.integers(Operator::inputs);
  const Shape outputs = op.integers(Operator::outputs);
  switch (code) {
    case BuiltinOperator::IF: read_if(node, options, operands_of(inputs), outputs); return true;
    case BuiltinOperator::WHILE: read_while(node, options, operands_of(inputs), outputs); return true;
    case BuiltinOperator::CALL_ONCE:
      call(options.get<std::int32_t>(CallOnceOptions::init_subgraph_index), body_, {}, true);
      return true;
    case BuiltinOperator::STABLEHLO_COMPOSITE: {
      const auto graph = op.table(Operator::builtin_options_2)
                             .get<std::int32_t>(StableHLOCompositeOptions::decomposition_subgraph_index);
      const Operands results = call(graph, body_, operands_of(inputs));
      require_results(results, outputs.size());
      for (std::size_t i = 0; i < outputs.size(); ++i) define(outputs[i], results[i]);
      return true;
    }
    case BuiltinOperator::VAR_HANDLE:
      file_.has_resource_variables = true;
      define(listed(outputs, 0, "output"),
             {model_.add_value(make_constant<std::int32_t>({}, {0})),
              fmt::format("variable {}/{}", options.text(VarHandleOptions::container),
                          options.text(VarHandleOptions::shared_name))});
      return true;
    case BuiltinOperator::READ_VARIABLE: {
      const Index data = listed(outputs, 0, "output");
      define(data, {read_variable(variable_behind(inputs, data))});
      return true;
    }
    case BuiltinOperator::ASSIGN_VARIABLE: {
      const Index data = listed(inputs, 1, "input");
      assign_variable(variable_behind(inputs, data), value_of(data));
      return true;
    }
    default: return false;
  }
}

/// The first input is the condition, and both branches take the others.
void Reader::read_if(Node& node, const FlatTable& options, const Operands& inputs, const Shape& outputs) {
  node.kind = "If";
  listed(inputs, 0, "input");
  append_values(node.inputs, inputs);
  node.inputs.insert(node.inputs.end(), body_.variables.begin(), body_.variables.end());
  node.implicit_inputs = node.inputs.size() - 1;
  for (const auto& [attribute, slot] : {std::pair("then_branch", IfOptions::then_subgraph_index),
                                        std::pair("else_branch", IfOptions::else_subgraph_index)}) {
    Body branch;
    const Operands results =
        call(options.get<std::int32_t>(slot), branch,
             parameters_for(branch, {inputs.begin() + 1, inputs.end()}, body_.variables.size()));
    require_results(results, outputs.size());
    Values values;
    append_values(values, results);
    node.attributes[attribute] = Subgraph{with_outputs(std::move(branch), values), 1, node.implicit_inputs};
  }
  finish_control(node, outputs);
}

/// Makes ONNX's Loop of a WHILE. The condition's graph is read twice: once before the loop, and once at the
/// end of its body.
void Reader::read_while(Node& node, const FlatTable& options, const Operands& inputs, const Shape& outputs) {
  constexpr std::size_t loop_inputs = 2;  // A Loop's first inputs are a count and a condition.
  const auto condition = [&](Body& body, const Operands& state) {
    const Operands results = call(options.get<std::int32_t>(WhileOptions::cond_subgraph_index), body, state);
    if (results.empty()) fail_damaged("the subgraph of the loop's condition has no output");
    return results[0].value;
  };
  require_results(inputs, outputs.size());
  Body body;
  body.add_inputs(loop_inputs);
  const Operands next = call(options.get<std::int32_t>(WhileOptions::body_subgraph_index), body,
                             parameters_for(body, inputs, body_.variables.size()));
  require_results(next, outputs.size());
  Values values{condition(body, next)};
  append_values(values, next);

  node.kind = "Loop";
  node.inputs = {no_value, condition(body_, inputs)};
  append_values(node.inputs, inputs);
  node.inputs.insert(node.inputs.end(), body_.variables.begin(), body_.variables.end());
  node.attributes["body"] = Subgraph{with_outputs(std::move(body), values), node.inputs.size(), 0};
  finish_control(node, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    define(outputs[i], {values_[outputs[i]], inputs[i].resource});
}

void Reader::finish_control(Node& node, const Shape& outputs) {
  for (const Index id : outputs) define(id, {node.outputs.emplace_back(model_.add_value())});
  for (ValueId& variable : body_.variables) variable = node.outputs.emplace_back(model_.add_value());
  if (!node.outputs.empty()) model_.nodes.push_back(std::move(node));
}

/// A subgraph with no op keeps its second argument.
std::string Reader::combining_function(Index graph) const {
  const std::vector<FlatTable> ops = listed(file_.graphs, graph, "subgraph").tables(SubGraph::operators);
  if (ops.size() != 1) return ops.empty() ? "replace" : "a subgraph of several ops";
  const FlatTable& code =
      listed(file_.operator_codes, ops[0].get<std::uint32_t>(Operator::opcode_index), "operator code");
  switch (builtin_of(code)) {
    case BuiltinOperator::STABLEHLO_ADD: return "add";
    case BuiltinOperator::STABLEHLO_MULTIPLY: return "mul";
    case BuiltinOperator::STABLEHLO_AND:
    case BuiltinOperator::STABLEHLO_MINIMUM: return "min";
    case BuiltinOperator::STABLEHLO_OR:
    case BuiltinOperator::STABLEHLO_MAXIMUM: return "max";
    default: return operator_name(code);
  }
}

std::size_t Reader::variable(std::string_view key, const Port& declared) {
  const auto [entry, is_new] = file_.variable_numbers.try_emplace(std::string(key), file_.variables.size());
  if (is_new) file_.variables.push_back({entry->first, declared});
  // A tensor whose shape the converter did not know has no axes.
  Port& port = file_.variables[entry->second].port;
  if (body_.variables.empty() && port.shape.value_or(std::vector<Dimension>()).empty()) port = declared;
  return entry->second;
}

std::size_t Reader::variable_in(Index id) {
  const TfliteTensor& declared = tensor(id);
  const std::size_t number = variable(fmt::format("tensor {} of {}", id, number_), declared.fixed_port());
  if (declared.encoding.is_quantized()) {
    const ConstantPtr zero = make_constant<std::int32_t>({}, {declared.encoding.zero_point()});
    file_.variables[number].initial = make_weight(declared.encoding.type, zero->form, {}, zero->data);
  }
  return number;
}

std::size_t Reader::variable_behind(const Shape& inputs, Index data) {
  const auto resource = resources_.find(listed(inputs, 0, "input"));
  if (resource == resources_.end())
    fail<UnsupportedError>("a variable must come from VAR_HANDLE, but this one does not");
  note_type_of(data);
  return variable(resource->second, tensor(data).fixed_port());
}

ValueId Reader::read_variable(std::size_t number) {
  return number < body_.variables.size() ? body_.variables[number] : model_.add_value();
}

void Reader::assign_variable(std::size_t number, ValueId value) {
  if (const ConstantPtr& constant = model_.constants[value]; initializes_ && constant) {
    file_.variables[number].initial = constant;
    file_.variables[number].port.shape.emplace(constant->shape.begin(), constant->shape.end());
    return;
  }
  if (initializes_) {
    const ValueId has_run =
        read_variable(variable(has_run_key, {"has run", DataType::boolean, std::vector<Dimension>()}));
    value = add_node({.kind = "Where",
                      .name = file_.variables[number].port.name,
                      .inputs = {has_run, read_variable(number), value}});
  }
  if (number < body_.variables.size()) body_.variables[number] = value;
}

}  // namespace anygpu::detail::tflite

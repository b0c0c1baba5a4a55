#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/tflite_ops.hpp"
#include "formats/tflite_tensor.hpp"

// The inside of the TFLite reader. tflite_operators.cpp reads the ops that compute, and tflite_calls.cpp
// those that call subgraphs or use variables.
namespace anygpu::detail::tflite {

using Values = std::vector<ValueId>;

/// The index that stands for an optional input that is left out.
inline constexpr Index no_tensor = -1;

/// A resource variable, or a tensor in which a recurrent op keeps its state.
struct Variable {
  std::string key;
  Port port;
  ConstantPtr initial = {};
};

/// A variable that is false until the first run has ended.
inline constexpr std::string_view has_run_key = "has run";

struct File {
  std::vector<FlatTable> operator_codes;
  std::vector<FlatTable> graphs;
  TfliteBuffers buffers;
  std::size_t items_read = 0;  ///< Graphs may call each other many times over.
  std::map<std::string, std::string> shortcomings = {};
  /// A first reading finds them, since each subgraph of an IF or a WHILE takes and gives them all.
  std::vector<Variable> variables = {};
  std::map<std::string, std::size_t, std::less<>> variable_numbers = {};
  bool has_resource_variables = false;
};

/// A model under construction, into which subgraphs are inlined.
struct Body {
  Model model;
  Values variables;  ///< What each holds so far. Empty in the first reading.

  Values add_inputs(std::size_t count);
};

/// An argument or a result of a subgraph.
struct Operand {
  ValueId value;
  std::optional<std::string> resource = {};  ///< The key of the variable, if it is a handle to one.
};

using Operands = std::vector<Operand>;

/// Adds the nodes of one of the file's graphs to a body.
class Reader {
 public:
  /// With `initializes`, what it assigns to variables counts only in the first run.
  Reader(File& file, Index graph, Body& body, int depth = 0, bool initializes = false);

  Shape port_tensors(SubGraph side) const { return graph_.integers(side); }
  const TfliteTensor& tensor(Index id) const;
  Operands call(const Operands& arguments);
  ValueId value_of(Index id);

 private:
  void define(Index id, const Operand& operand);
  Operand operand_of(Index id);
  Operands operands_of(const Shape& ids);
  void note_type_of(Index id);
  ValueId add_node(Node node);

  void read_operator(const FlatTable& op);
  void read_builtin(Node node, const Builtin& builtin, const FlatTable& op);
  void read_both_directions(Node node, const Builtin& builtin, const Shape& inputs, const Shape& outputs);
  void read_complex(Node node, BuiltinOperator code, const Shape& inputs, const Shape& outputs);
  void connect(Node& node, Builtin::Quantized quantized, const Shape& inputs, const Shape& outputs);
  void adjust(Node& node, BuiltinOperator code, const FlatTable& op, const FlatTable& options);
  /// Adds a node that is connected. A recurrent one also gives the next values of its state's tensors.
  void finish(Node node, const Shape& inputs, const Shape& outputs);

  /// False if the op is none of these.
  bool read_call_or_variable(Node& node, BuiltinOperator code, const FlatTable& op);
  void read_if(Node& node, const FlatTable& options, const Operands& inputs, const Shape& outputs);
  void read_while(Node& node, const FlatTable& options, const Operands& inputs, const Shape& outputs);
  void finish_control(Node& node, const Shape& outputs);
  Operands call(Index graph, Body& body, const Operands& arguments, bool initializes = false) const;
  std::string combining_function(Index graph) const;

  /// `declared` is a tensor that has the variable's type and shape.
  std::size_t variable(std::string_view key, const Port& declared);
  ValueId read_variable(std::size_t number);
  void assign_variable(std::size_t number, ValueId value);
  std::size_t variable_in(Index id);
  std::size_t variable_behind(const Shape& inputs, Index data);

  File& file_;
  Index number_;
  FlatTable graph_;
  Body& body_;
  Model& model_;
  int depth_;
  bool initializes_;
  std::vector<TfliteTensor> tensors_;
  Values values_;
  std::map<Index, ValueId> imaginary_parts_;  ///< Of complex tensors, whose values are their real parts.
  std::map<Index, std::string> resources_;
};

}  // namespace anygpu::detail::tflite

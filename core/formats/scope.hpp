#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/model.hpp"

namespace anygpu::detail {

/// The names of a graph's values while a reader builds it.
class Scope {
 public:
  /// A name that this scope lacks is captured from `outer`, which belongs to the enclosing graph.
  Scope(Model& model, Scope* outer, int depth);

  Model& model() const { return model_; }
  int depth() const { return depth_; }
  bool contains(std::string_view name) const { return values_.contains(std::string(name)); }

  ValueId define(std::string_view name, ConstantPtr constant = nullptr);
  void alias(std::string_view name, ValueId value);
  ValueId look_up(std::string_view name);
  /// Subgraphs then capture this weight as they would a computed value, since a feed may replace it.
  void make_overridable(const Port& port);

  /// Makes this scope's finished model an attribute of `node`, which gains its captures as inputs.
  Subgraph close(Node& node) const;

 private:
  bool may_change(ValueId value) const;

  Model& model_;
  Scope* outer_;
  int depth_;
  std::unordered_map<std::string, ValueId> values_;
  std::vector<ValueId> captured_;  ///< As the outer graph numbers them.
};

}  // namespace anygpu::detail

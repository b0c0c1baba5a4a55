#include "formats/scope.hpp"

#include <algorithm>

#include "formats/reading.hpp"

namespace anygpu::detail {

Scope::Scope(Model& model, Scope* outer, int depth) : model_(model), outer_(outer), depth_(depth) {
  if (depth > max_nesting)
    fail<UnsupportedError>(
        "the model is nested too deeply: graphs and functions may be nested at most {} deep", max_nesting);
}

void Scope::alias(std::string_view name, ValueId value) {
  if (!values_.emplace(name, value).second)
    fail<ModelError>("'{}' is defined twice, but each tensor needs a name of its own", name);
}

ValueId Scope::define(std::string_view name, ConstantPtr constant) {
  const ValueId value = model_.add_value(std::move(constant));
  alias(name, value);
  return value;
}

ValueId Scope::look_up(std::string_view name) {
  if (const auto entry = values_.find(std::string(name)); entry != values_.end()) return entry->second;
  if (!outer_) fail_undefined_tensor(name);
  const ValueId outside = outer_->look_up(name);
  if (outside == no_value) return no_value;
  const ValueId value =
      define(name, outer_->may_change(outside) ? nullptr : outer_->model_.constants[outside]);
  if (model_.constants[value]) return value;
  captured_.push_back(outside);
  model_.inputs.push_back({std::string(name)});
  return model_.input_values.emplace_back(value);
}

void Scope::make_overridable(const Port& port) { model_.overridable.push_back({port, look_up(port.name)}); }

bool Scope::may_change(ValueId value) const {
  return std::ranges::count(model_.overridable, value, &Overridable::value) > 0;
}

Subgraph Scope::close(Node& node) const {
  const Subgraph subgraph{std::make_shared<const Model>(std::move(model_)), node.inputs.size(),
                          captured_.size()};
  node.inputs.insert(node.inputs.end(), captured_.begin(), captured_.end());
  node.implicit_inputs += captured_.size();
  return subgraph;
}

}  // namespace anygpu::detail

#include "lower/common/call.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {

void check_magnitudes(const Shape& values, std::string_view what) {
  for (const Index value : values) {
    if (value < -max_axis_size || value > max_axis_size)
      fail<UnsupportedError>("{} holds {}, but only integers from -2^31 to 2^31 are supported there", what,
                             value);
  }
}

std::string Input::label() const {
  return name.empty() ? fmt::format("input {}", position) : fmt::format("input '{}'", name);
}

const Value& Call::operator[](Input input) const {
  if (input.position < inputs_.size()) {
    if (const std::optional<Value>& value = inputs_[input.position]) return *value;
  }
  fail<ModelError>("{} is required, but the node leaves it out", input.label());
}

std::vector<Value> Call::inputs() const {
  std::vector<Value> values;
  values.reserve(inputs_.size());
  for (std::size_t input = 0; input < inputs_.size(); ++input) values.push_back((*this)[input]);
  return values;
}

Encoding Call::encoding(Input input) const {
  Encoding found{(*this)[input].type};
  if (input.position < node_.quantizations.size()) found.quantization = node_.quantizations[input.position];
  check_quantization(found, (*this)[input].shape());
  return found;
}

Encoding Call::result(std::size_t output) const {
  return output < node_.results.size() ? node_.results[output] : encoding(0);
}

const Value& Call::known(Input input) const {
  const Value& value = (*this)[input];
  if (!builder_.is_constant(value)) throw ValuesNeeded{node_.inputs[input.position]};
  return value;
}

Shape Call::integers(Input input) const {
  Shape values = unchecked_integers(input);
  check_magnitudes(values, input.label());
  return values;
}

Shape Call::positions(Input input) const {
  Shape values = unchecked_integers(input);
  for (Index& value : values) value = std::clamp(value, -max_axis_size - 1, max_axis_size);
  return values;
}

Shape Call::unchecked_integers(Input input) const {
  if (const DataType type = (*this)[input].type; is_float(type)) {
    fail<ModelError>("{} must hold integers, but its type is {}", input.label(), name_of(type));
  }
  return builder_.elements<Index>(known(input));
}

double Call::number(Input input) const {
  if (const Value& value = (*this)[input]; value.count() != 1) {
    fail<ModelError>("{} must be a single number, but it has the shape {}", input.label(),
                     describe(value.shape()));
  }
  return builder_.elements<double>(known(input))[0];
}

std::optional<Shape> Call::list(Input input, std::string_view attribute) const {
  if (has(input)) return integers(input);
  const auto* values = node_.find<Shape>(attribute);
  return values ? std::optional(*values) : std::nullopt;
}

DataType Call::type(std::string_view attribute, DataType fallback) const {
  const Index onnx_type = integer(attribute, 0);
  return onnx_type == 0 ? fallback : from_onnx_type(onnx_type);
}

std::string_view Call::choice(std::string_view attribute,
                              std::initializer_list<std::string_view> choices) const {
  const auto* value = node_.find<std::string>(attribute);
  if (!value || value->empty()) return *choices.begin();
  if (std::ranges::find(choices, *value) == choices.end()) {
    fail<UnsupportedError>("the attribute '{}' is '{}', which is not supported; it can be one of {}",
                           attribute, *value, fmt::join(choices, ", "));
  }
  return *value;
}

}  // namespace anygpu::detail

#include "lower/onnx/einsum.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

/// An ellipsis stands for the last few of these labels.
constexpr std::string_view hidden_labels = "01234567";

bool has(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

template <class Keep>
std::string those_of(std::string labels, Keep keep) {
  std::erase_if(labels, [&](char label) { return !keep(label); });
  return labels;
}

/// A tensor with one distinct label for each axis.
struct Labeled {
  Value value;
  std::string labels;

  /// A label that the tensor lacks becomes an axis of size one, and those left out must have size one.
  Value arranged(std::string_view order) const {
    Layout layout{{}, {}, value.layout.offset};
    for (const char label : order) {
      layout.shape.push_back(has(labels, label) ? value.shape()[labels.find(label)] : 1);
      layout.strides.push_back(has(labels, label) ? value.layout.strides[labels.find(label)] : 0);
    }
    return value.with(layout);
  }

  Labeled summed_except(std::string_view needed) const {
    Shape axes = all_axes(value.rank());
    std::erase_if(axes, [&](Index axis) { return has(needed, labels[axis]); });
    return {squeeze(reduce(Fn::add, value, axes), axes),
            those_of(labels, [&](char label) { return has(needed, label); })};
  }
};

std::string spelled_out(std::string term, std::size_t hidden) {
  if (const std::size_t dots = term.find("..."); dots != term.npos) {
    term.replace(dots, 3,
                 hidden_labels.substr(hidden_labels.size() - std::min(hidden, hidden_labels.size())));
  }
  return term;
}

/// A repeated label takes the diagonal.
Labeled labeled(const Value& x, const std::string& term) {
  const std::string labels =
      spelled_out(term, x.rank() + 3 - std::min<Index>(std::ssize(term), x.rank() + 3));
  if (std::ssize(labels) != x.rank() || has(labels, '.')) {
    fail<ModelError>("the equation's term '{}' does not have one label for each axis of its operand {}", term,
                     describe(x.shape()));
  }
  Labeled result{x.with({{}, {}, x.layout.offset}), ""};
  Layout& layout = result.value.layout;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (!has(result.labels, labels[axis])) {
      result.labels += labels[axis];
      layout.shape.push_back(x.size(axis));
      layout.strides.push_back(0);
    }
    const std::size_t position = result.labels.find(labels[axis]);
    if (layout.shape[position] != x.size(axis)) {
      fail<ModelError>("the equation's term '{}' repeats a label on axes of {} that differ in size", term,
                       describe(x.shape()));
    }
    layout.strides[position] += x.layout.stride(axis);
  }
  return result;
}

Labeled contract(Labeled a, Labeled b, const std::string& needed) {
  a = a.summed_except(needed + b.labels);
  b = b.summed_except(needed + a.labels);
  const std::string batch =
      those_of(a.labels, [&](char label) { return has(b.labels, label) && has(needed, label); });
  const std::string summed = those_of(a.labels, [&](char label) { return !has(needed, label); });
  const std::string rows = those_of(a.labels, [&](char label) { return !has(b.labels, label); });
  const std::string columns = those_of(b.labels, [&](char label) { return !has(a.labels, label); });
  const std::string labels = batch + rows + columns;
  if (summed.empty()) return {a.arranged(labels) * b.arranged(labels), labels};

  const Shape shared = broadcast_shapes(a.arranged(summed).shape(), b.arranged(summed).shape());
  const auto matrices = [&](const Labeled& side, const std::string& own) {
    const Shape outer = side.arranged(batch + own).shape();
    const Value full = broadcast_to(side.arranged(batch + own + summed), joined(outer, shared));
    return reshape(full,
                   joined(side.arranged(batch).shape(), {side.arranged(own).count(), element_count(shared)}));
  };
  const Value y = matmul(matrices(a, rows), move_axis(matrices(b, columns), -1, -2));
  const Shape shape = joined(slice_of(y.shape(), 0, std::ssize(batch)),
                             joined(a.arranged(rows).shape(), b.arranged(columns).shape()));
  return {reshape(y, shape), labels};
}

}  // namespace

Value einsum(std::string_view equation, const std::vector<Value>& operands) {
  const std::string text = those_of(std::string(equation), [](char c) { return c != ' '; });
  const std::size_t arrow = text.find("->");
  const std::string sources = text.substr(0, arrow);
  const std::string target = arrow == text.npos ? "" : text.substr(arrow + 2);
  const auto is_legal = [](char c) {
    return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '.' || c == ',';
  };
  if (!std::ranges::all_of(sources + target, is_legal) ||
      std::ranges::count(sources, ',') + 1 != std::ssize(operands)) {
    fail<ModelError>("the equation '{}' must have one term of letters for each of the {} inputs", equation,
                     operands.size());
  }

  std::vector<Labeled> terms;
  std::string all;
  for (std::size_t begin = 0; const Value& operand : operands) {
    const std::string term = sources.substr(begin, sources.find(',', begin) - begin);
    all += terms.emplace_back(labeled(operand, term)).labels;
    begin += term.size() + 1;
  }
  const std::string hidden =
      those_of(std::string(hidden_labels), [&](char label) { return has(all, label); });
  std::string once = those_of(all, [&](char label) { return std::ranges::count(sources, label) == 1; });
  std::ranges::sort(once);
  const std::string output = arrow == text.npos ? hidden + once : spelled_out(target, hidden.size());
  if (!std::ranges::all_of(
          output, [&](char label) { return has(all, label) && std::ranges::count(output, label) == 1; })) {
    fail<ModelError>("the output of the equation '{}' repeats a label, or has one that no input has",
                     equation);
  }

  Labeled result = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output;
    for (std::size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contract(result, terms[i], needed);
  }
  return result.summed_except(output).arranged(output);
}

}  // namespace anygpu::detail

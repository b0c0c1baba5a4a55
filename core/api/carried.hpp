#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/model.hpp"
#include "runtime/datum.hpp"

namespace anygpu::detail {

/// An output that becomes an input of the next run. Both are positions among the model's ports.
struct Carried {
  std::size_t input;
  std::size_t output;
  std::optional<Index> token_axis;  ///< Empty for a value that does not grow, such as an RNN's state.
  bool is_appended = false;         ///< The output is the input with new tokens after it.
};

/// Makes ports, after the others, of the caches that the model keeps to itself.
void expose_own_caches(Model& model);

/// Those caches, and each `present...` that has a `past_key_values...` or a `past...` with the same ending.
std::vector<Carried> usual_carried(const Model& model);
/// The same caches, and those that `carry` names. It maps outputs to inputs.
std::vector<Carried> named_carried(const Model& model, const std::map<std::string, std::string>& carry);

/// What the input is before the first run: its initial value or zeros, with no tokens. The `arguments` that
/// are not among `all` give its other open sizes.
Datum starting_value(const Model& model, const Carried& carried, const std::vector<Carried>& all,
                     const std::vector<RunValue>& arguments);

}  // namespace anygpu::detail

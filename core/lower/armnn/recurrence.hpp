#pragma once

#include "lower/common/call.hpp"
#include "lower/common/pauses.hpp"

// What the recurrent layers share.
namespace anygpu::detail {

/// x times the transpose of a matrix of weights.
Value times_transposed(const Value& x, const Value& weights);

/// The same for an input of real weights. With "dynamic_range", quantised ones meet `x` quantised row by row.
Value weighted(const Call& in, const Value& x, Input weights);

/// The function that the attribute "activation" names, which here may also be tanh or the sigmoid.
Value recurrent_activation(const Call& in, const Value& x);

/// Runs over the first input. That is one step if it has two axes, and otherwise follows the attributes
/// "time_major" and "backwards". The outputs are laid out like it.
Steps over_input(const Call& in, const Value& input, std::vector<Value> state, const Unroll& unroll);

}  // namespace anygpu::detail

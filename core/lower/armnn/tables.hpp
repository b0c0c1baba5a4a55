#pragma once

#include <functional>

#include "lower/armnn/operands.hpp"

// The tables of quantised activations, each with an entry for every value of the input. They are made on the
// host, in the precision and the order in which LiteRT makes its own, so that they hold the same bytes.
namespace anygpu::detail {

using RealFunction = std::function<float(float)>;

/// Every value of an 8- or 16-bit type in order, as an int32 constant.
Value all_values(Builder& builder, DataType type);
/// Looks up each element of `x` in a table that has an entry for each of `all_values(type)`.
Value look_up(const Value& table, const Value& x, DataType type);

/// The quantised value nearest to each value of the function.
Value nearest_table(Builder& builder, const RealFunction& function, const Encoding& from, const Encoding& to);

/// For int16: 513 samples, each biased to halve the error midway to the next, and straight lines between.
/// `Real` is float or double.
template <class Real>
Value interpolated_table(Builder& builder, const std::function<Real(Real)>& function, Real input_scale,
                         int input_zero_point, Real output_scale);

/// For int16 into Q0.15.
Value sigmoid_table(Builder& builder, float input_scale);
Value tanh_table(Builder& builder, float input_scale);

/// For 8-bit inputs.
Value hard_swish_table(Builder& builder, const Encoding& from, const Encoding& to);

}  // namespace anygpu::detail

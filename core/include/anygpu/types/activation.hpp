#pragma once

#include <cstdint>

namespace anygpu::layer {

/// x
struct Activation {
  enum Function : std::uint8_t {
    sigmoid,
    tanh,    ///< a * tanh(b * x)
    linear,  ///< a * x + b
    relu,
    bounded_relu,  ///< min(a, max(b, x))
    soft_relu,
    leaky_relu,  ///< With the slope a.
    abs,
    sqrt,
    square,
    elu,  ///< With the alpha a.
    hard_swish,
    gelu,
  };
  Function function = sigmoid;
  float a = 0;
  float b = 0;
  bool operator==(const Activation&) const = default;
};

/// x
struct ElementwiseUnary {
  enum Operation : std::uint8_t { abs, exp, sqrt, rsqrt, neg, logical_not, log, sin, ceil };
  Operation operation = abs;
  bool operator==(const ElementwiseUnary&) const = default;
};

}  // namespace anygpu::layer

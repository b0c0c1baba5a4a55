#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "anygpu/tensor.hpp"

/// Descriptors of the ops that a Graph can be built from. Each means what ONNX's op of that name means, and
/// images are [N, C, spatial...]. An empty list of strides, dilations or pads stands for 1, 1 or 0.
namespace anygpu::op {

/// x
struct Unary {
  enum Function : std::uint8_t { abs, neg, sqrt, exp, log, erf, tanh, sigmoid, relu, gelu, hard_swish };
  Function function = abs;
  bool operator==(const Unary&) const = default;
};

/// a, b, broadcast against each other
struct Binary {
  enum Function : std::uint8_t { add, sub, mul, div, pow, min, max };
  Function function = add;
  bool operator==(const Binary&) const = default;
};

/// x
struct Cast {
  DataType to = DataType::float32;
  bool operator==(const Cast&) const = default;
};

/// a, b
struct MatMul {
  bool operator==(const MatMul&) const = default;
};

/// x, weights [output channels, C / groups, window...], optional bias
struct Conv {
  Shape strides;
  Shape pads;  ///< All the leading pads, then all the trailing ones.
  Shape dilations;
  std::int64_t groups = 1;
  bool operator==(const Conv&) const = default;
};

/// x
struct Pool {
  enum Function : std::uint8_t { max, average };
  Function function = max;
  Shape window;
  Shape strides;
  Shape pads;
  bool operator==(const Pool&) const = default;
};

/// x
struct Reduce {
  enum Function : std::uint8_t { sum, mean, product, min, max };
  Function function = sum;
  Shape axes;  ///< Empty: all.
  bool keep_axes = true;
  bool operator==(const Reduce&) const = default;
};

/// x
struct Softmax {
  std::int64_t axis = -1;
  bool operator==(const Softmax&) const = default;
};

/// x, scale, optional bias
struct LayerNorm {
  std::int64_t first_axis = -1;
  float epsilon = 1e-5F;
  bool operator==(const LayerNorm&) const = default;
};

/// data, indices
struct Gather {
  std::int64_t axis = 0;
  bool operator==(const Gather&) const = default;
};

/// one tensor or more
struct Concat {
  std::int64_t axis = 0;
  bool operator==(const Concat&) const = default;
};

/// x
struct Reshape {
  Shape shape;  ///< 0 keeps the input's size and -1 takes what is left.
  bool operator==(const Reshape&) const = default;
};

/// x
struct Transpose {
  Shape order;  ///< Empty: the axes reversed.
  bool operator==(const Transpose&) const = default;
};

}  // namespace anygpu::op

namespace anygpu {

namespace detail {
struct Node;
}  // namespace detail

/// Any one descriptor.
class ANYGPU_API Op {
 public:
  Op(const op::Unary& descriptor);
  Op(const op::Binary& descriptor);
  Op(const op::Cast& descriptor);
  Op(const op::MatMul& descriptor);
  Op(const op::Conv& descriptor);
  Op(const op::Pool& descriptor);
  Op(const op::Reduce& descriptor);
  Op(const op::Softmax& descriptor);
  Op(const op::LayerNorm& descriptor);
  Op(const op::Gather& descriptor);
  Op(const op::Concat& descriptor);
  Op(const op::Reshape& descriptor);
  Op(const op::Transpose& descriptor);
  /// Those of layers.hpp and arithmetic.hpp.
  template <class Descriptor>
    requires requires(const Descriptor& descriptor) { to_op(descriptor); }
  Op(const Descriptor& descriptor) : Op(to_op(descriptor)) {}

  /// The same layer with results of this type and quantisation, instead of those of its first input.
  Op giving(DataType type, Quantization quantization) const;

 private:
  friend struct detail::Access;
  explicit Op(std::shared_ptr<const detail::Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const detail::Node> node_;
};

}  // namespace anygpu

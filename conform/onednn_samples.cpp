#include "conform/op_samples.hpp"

namespace anygpu::detail::conform {

std::vector<Row> onednn_rows() {
  using enum DataType;
  using Text = std::string;
  const Operand x{{3, 5, 7}};
  const Operand positive{x.shape, float32, 0.1, 9};
  const Operand image{{2, 5, 6, 4}};
  const Operand small{{2, 3, 3, 4}};
  const Operand weights{{3, 2, 4, 4}};
  const Operand channels{{4}, float32, 0.5, 2};
  const Operand by_row{{2, 5, 6}, float32, 0.5, 2};
  const Operand quantized{x.shape, int8, -128, 127};
  const Operand scale{{1}, float32, 0.0625, 0.0625};
  const auto window = [](Attributes more) {
    more.insert({{"strides", Shape{2, 2}}, {"pads_begin", Shape{1, 0}}, {"pads_end", Shape{1, 0}}});
    if (!more.contains("exclude_pad")) more["dilations"] = Shape{1, 1};
    return more;
  };
  const Attributes::value_type kernel{"kernel", Shape{3, 2}};
  const Attributes bounds{{"min", -1.0F}, {"max", 0.5F}};
  const Attributes line{{"alpha", 0.3F}, {"beta", 0.5F}};
  const Attributes epsilon{{"epsilon", 1e-3F}};
  const Attributes sizes{{"mode", Text("linear")}, {"sizes", Shape{3, 3}}};
  const Attributes scales{{"scales", std::vector{0.0625F}}, {"zps", Shape{3}}};
  return {
      {"Log Sqrt Reciprocal", {positive}},
      {"SqrtBackward Divide", {positive, positive}},
      {"Pow", {positive}, {{"beta", 1.7F}}},
      {"Clamp", {x}, bounds},
      {"ClampBackward", {x, x}, bounds},
      {"Elu LeakyReLU", {x}, {{"alpha", 0.3F}}},
      {"EluBackward", {x, x}, {{"alpha", 0.3F}}},
      {"HardSigmoid", {x}, line},
      {"HardSigmoidBackward", {x, x}, line},
      {"Select", {{x.shape, boolean, 0, 2}, x, x}},
      {"BiasAdd PReLU", {image, channels}},
      {"PReLUBackward", {image, channels, image}, {}, 2},
      {"BatchNormInference", {image, channels, channels, channels, channels}, epsilon},
      {"BatchNormForwardTraining", {image, channels, channels, channels, channels}, epsilon, 5},
      {"BatchNormTrainingBackward", {image, image, channels, channels, channels}, epsilon, 3},
      {"LayerNorm", {image, channels, channels}, {}, 3},
      {"LayerNormBackward", {image, image, by_row, by_row, channels}, {}, 3},
      {"GroupNorm", {image, channels, channels}, {{"groups", Index{2}}}, 3},
      {"Convolution ConvTransposeBackwardData", {image, weights}, window({})},
      {"ConvTranspose", {small, weights, channels}, window({})},
      {"ConvolutionBackwardData", {small, weights, ints(image.shape)}, window({})},
      {"ConvolutionBackwardWeights", {image, small, ints(weights.shape)}, window({})},
      {"ConvTransposeBackwardWeights", {small, image, ints(weights.shape)}, window({})},
      {"AvgPool", {image}, window({kernel, {"exclude_pad", Index{1}}})},
      {"AvgPoolBackward", {small, ints(image.shape)}, window({kernel, {"exclude_pad", Index{1}}})},
      {"MaxPool", {image}, window({kernel})},
      {"MaxPoolBackward", {image, small}, window({kernel})},
      {"Interpolate", {image}, sizes},
      {"InterpolateBackward", {image, small}, sizes},
      {"MatMul", {x, {{7, 9}}, {{9}}}},
      {"ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum", {x, ints({1})}},
      {"Concat", {x, x}, {{"axis", Index{1}}}},
      {"StaticReshape", {x}, {{"shape", Shape{0, -1}}, {"special_zero", Index{1}}}},
      {"StaticTranspose", {x}, {{"order", Shape{2, 0, 1}}}},
      {"GenIndex", {x}, {{"axis", Index{1}}}},
      {"Reorder", {x}, {{"strides", Shape{1, 21, 3}}}},
      {"TypeCast", {x}, {}, 1, bfloat16},
      {"Quantize", {x}, scales, 1, float8_e4m3},
      {"Dequantize", {quantized}, scales},
      {"DynamicQuantize", {x, scale}, {}, 1, int4},
      {"DynamicDequantize", {quantized, scale}},
  };
}

}  // namespace anygpu::detail::conform

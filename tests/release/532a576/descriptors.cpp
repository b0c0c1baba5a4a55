// Names each op descriptor of the release, with its fields in order and its enumerators. It only has to
// compile.
#include <anygpu/arithmetic.hpp>
#include <anygpu/layers.hpp>

namespace anygpu::release_test {

void takes_op(const Op& /*op*/) {}
void use(const auto&... /*values*/) {}

void name_each_descriptor() {
  use(layer::DataLayout::nchw, layer::DataLayout::nhwc, layer::Any{});
  takes_op(op::Unary{.function = {}});
  {
    using T = op::Unary;
    use(T::abs, T::neg, T::sqrt, T::exp, T::log, T::erf, T::tanh, T::sigmoid, T::relu, T::gelu,
        T::hard_swish);
  }
  takes_op(op::Binary{.function = {}});
  {
    using T = op::Binary;
    use(T::add, T::sub, T::mul, T::div, T::pow, T::min, T::max);
  }
  takes_op(op::Cast{.to = {}});
  takes_op(op::MatMul{});
  takes_op(op::Conv{.strides = {}, .pads = {}, .dilations = {}, .groups = {}});
  takes_op(op::Pool{.function = {}, .window = {}, .strides = {}, .pads = {}});
  {
    using T = op::Pool;
    use(T::max, T::average);
  }
  takes_op(op::Reduce{.function = {}, .axes = {}, .keep_axes = {}});
  {
    using T = op::Reduce;
    use(T::sum, T::mean, T::product, T::min, T::max);
  }
  takes_op(op::Softmax{.axis = {}});
  takes_op(op::LayerNorm{.first_axis = {}, .epsilon = {}});
  takes_op(op::Gather{.axis = {}});
  takes_op(op::Concat{.axis = {}});
  takes_op(op::Reshape{.shape = {}});
  takes_op(op::Transpose{.order = {}});
  takes_op(op::BinaryArithmetic{.function = {},
                                .input1_offset = {},
                                .input2_offset = {},
                                .output_offset = {},
                                .left_shift = {},
                                .input1_multiplier = {},
                                .input1_shift = {},
                                .input2_multiplier = {},
                                .input2_shift = {},
                                .output_multiplier = {},
                                .output_shift = {},
                                .single_rounding = {},
                                .quantized_activation_min = {},
                                .quantized_activation_max = {},
                                .float_activation_min = {},
                                .float_activation_max = {},
                                .int64_activation_min = {},
                                .int64_activation_max = {},
                                .broadcast_category = {},
                                .broadcast_shape = {}});
  {
    using T = op::BinaryArithmetic;
    use(T::add, T::sub, T::mul, T::div, T::pow, T::none, T::relu, T::relu1, T::relu6, T::not_computed,
        T::same_shapes, T::first_input_fast, T::second_input_fast, T::generic);
  }
  use(Op(layer::Abs{}), Op(layer::Rsqrt{}), Op(layer::Floor{}), Op(layer::Quantize{}),
      Op(layer::Dequantize{}), Op(layer::ConvertFp16ToFp32{}), Op(layer::ConvertFp32ToFp16{}),
      Op(layer::Addition{}), Op(layer::Subtraction{}), Op(layer::Multiplication{}), Op(layer::Division{}),
      Op(layer::Maximum{}), Op(layer::Minimum{}), Op(layer::Greater{}), Op(layer::Prelu{}),
      Op(layer::QuantizedLstm{}));
  use(layer::Padding{.left = {}, .right = {}, .top = {}, .bottom = {}});
  use(layer::Extent{.x = {}, .y = {}});
  takes_op(layer::Activation{.function = {}, .a = {}, .b = {}});
  {
    using T = layer::Activation;
    use(T::sigmoid, T::tanh, T::linear, T::relu, T::bounded_relu, T::soft_relu, T::leaky_relu, T::abs,
        T::sqrt, T::square, T::elu, T::hard_swish, T::gelu);
  }
  takes_op(layer::ElementwiseUnary{.operation = {}});
  {
    using T = layer::ElementwiseUnary;
    use(T::abs, T::exp, T::sqrt, T::rsqrt, T::neg, T::logical_not, T::log, T::sin, T::ceil);
  }
  takes_op(layer::Comparison{.operation = {}});
  {
    using T = layer::Comparison;
    use(T::equal, T::greater, T::greater_or_equal, T::less, T::less_or_equal, T::not_equal);
  }
  takes_op(layer::ArgMinMax{.function = {}, .axis = {}});
  {
    using T = layer::ArgMinMax;
    use(T::min, T::max);
  }
  takes_op(layer::Mean{.axes = {}, .keep_dims = {}});
  takes_op(layer::Softmax{.beta = {}, .axis = {}});
  takes_op(layer::Convolution2d{
      .stride = {}, .padding = {}, .dilation = {}, .bias_enabled = {}, .data_layout = {}});
  takes_op(layer::DepthwiseConvolution2d{
      .stride = {}, .padding = {}, .dilation = {}, .bias_enabled = {}, .data_layout = {}});
  takes_op(layer::TransposeConvolution2d{
      .stride = {}, .padding = {}, .bias_enabled = {}, .data_layout = {}, .output_shape = {}});
  takes_op(layer::FullyConnected{.bias_enabled = {}, .transpose_weight_matrix = {}});
  takes_op(layer::Pooling2d{.pool_type = {},
                            .size = {},
                            .stride = {},
                            .padding = {},
                            .output_shape_rounding = {},
                            .padding_method = {},
                            .data_layout = {}});
  {
    using T = layer::Pooling2d;
    use(T::max, T::average, T::l2, T::floor, T::ceiling, T::ignore_value, T::exclude);
  }
  takes_op(layer::BatchNormalization{.eps = {}, .data_layout = {}});
  takes_op(layer::InstanceNormalization{.gamma = {}, .beta = {}, .eps = {}, .data_layout = {}});
  takes_op(layer::L2Normalization{.eps = {}, .data_layout = {}});
  takes_op(layer::Normalization{.norm_channel_type = {},
                                .norm_method_type = {},
                                .norm_size = {},
                                .alpha = {},
                                .beta = {},
                                .k = {},
                                .data_layout = {}});
  {
    using T = layer::Normalization;
    use(T::across, T::within, T::local_brightness, T::local_contrast);
  }
  takes_op(layer::Resize{
      .target = {}, .method = {}, .align_corners = {}, .half_pixel_centers = {}, .data_layout = {}});
  {
    using T = layer::Resize;
    use(T::bilinear, T::nearest_neighbor);
  }
  takes_op(layer::Permute{.dim_mappings = {}});
  takes_op(layer::Reshape{.target_shape = {}});
  takes_op(layer::Concat{.axis = {}, .origins = {}});
  takes_op(layer::Slice{.begin = {}, .size = {}});
  takes_op(layer::Splitter{.views = {}});
  takes_op(layer::Stack{.axis = {}});
  takes_op(layer::StridedSlice{.begin = {},
                               .end = {},
                               .stride = {},
                               .begin_mask = {},
                               .end_mask = {},
                               .shrink_axis_mask = {},
                               .ellipsis_mask = {},
                               .new_axis_mask = {}});
  takes_op(layer::Pad{.pad_list = {}, .pad_value = {}});
  takes_op(layer::SpaceToBatchNd{.block = {}, .padding = {}, .data_layout = {}});
  takes_op(layer::BatchToSpaceNd{.block = {}, .crops = {}, .data_layout = {}});
  takes_op(layer::SpaceToDepth{.block_size = {}, .data_layout = {}});
  takes_op(layer::DepthToSpace{.block_size = {}, .data_layout = {}});
  takes_op(layer::Lstm{.activation = {},
                       .cell_clip = {},
                       .projection_clip = {},
                       .cifg_enabled = {},
                       .peephole_enabled = {},
                       .projection_enabled = {},
                       .projection_bias_enabled = {},
                       .layer_norm_enabled = {}});
  {
    using T = layer::Lstm;
    use(T::none, T::relu, T::relu6, T::tanh, T::sigmoid);
  }
}

}  // namespace anygpu::release_test

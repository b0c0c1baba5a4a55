#pragma once

#include <algorithm>
#include <array>

#include "formats/flat_table.hpp"
#include "formats/tflite_schema.hpp"

/// How LiteRT holds the builtins' options once it has read a file: as C structs, which is all that a delegate
/// sees. A builtin that has such a struct but no row here is left to LiteRT.
namespace anygpu::detail::tflite {

/// A member of one of those structs, and the field of the schema's table that it came from.
struct Param {
  enum Kind : std::uint8_t {
    none,
    flag,
    choice,         ///< An enum.
    choice_from_1,  ///< One that has "unknown" before the schema's values.
    number,
    narrowed_number,  ///< An int for the schema's long.
    long_number,
    real,
    counted_numbers,  ///< Eight ints, and then how many count.
    counted_longs,
    longs_by_axis,  ///< Eight, of which one counts for each axis of the first input.
    longs_by_side,  ///< Twice as many.
    real_list,      ///< A count, and then a pointer.
    called_graph,   ///< The index of a subgraph that takes the op's inputs.
    combining_graph,
    unused_flag,
    unused_pointer,
  };

  Kind kind = none;
  Slot slot = {};
};

struct Params {
  BuiltinOperator code;
  std::array<Param, 8> members = {};  ///< In the struct's order, up to the last that is needed.
};

namespace params {

using enum BuiltinOperator;
using enum Param::Kind;
using Members = std::array<Param, 8>;

// clang-format off
inline constexpr Members pool{{
    {choice_from_1, Pool2DOptions::padding}, {number, Pool2DOptions::stride_w}, {number, Pool2DOptions::stride_h},
    {number, Pool2DOptions::filter_width}, {number, Pool2DOptions::filter_height},
    {choice, Pool2DOptions::fused_activation_function}}};
inline constexpr Members volume{{
    {choice_from_1, Conv3DOptions::padding}, {number, Conv3DOptions::stride_w}, {number, Conv3DOptions::stride_h},
    {number, Conv3DOptions::stride_d}, {number, Conv3DOptions::dilation_w_factor},
    {number, Conv3DOptions::dilation_h_factor}, {number, Conv3DOptions::dilation_d_factor},
    {choice, Conv3DOptions::fused_activation_function}}};
inline constexpr Members reducer{{{flag, ReducerOptions::keep_dims}}};
inline constexpr Members seeds{{{narrowed_number, RandomOptions::seed}, {narrowed_number, RandomOptions::seed2}}};

inline constexpr Params rows[] = {
    {ADD, {{{choice, AddOptions::fused_activation_function}, {flag, AddOptions::pot_scale_int16}}}},
    {SUB, {{{choice, SubOptions::fused_activation_function}, {flag, SubOptions::pot_scale_int16}}}},
    {MUL, {{{choice, MulOptions::fused_activation_function}}}},
    {DIV, {{{choice, DivOptions::fused_activation_function}}}},
    {LEAKY_RELU, {{{real, LeakyReluOptions::alpha}}}},
    {GELU, {{{flag, GeluOptions::approximate}}}},
    {FAKE_QUANT, {{{real, FakeQuantOptions::min}, {real, FakeQuantOptions::max},
                   {number, FakeQuantOptions::num_bits}, {flag, FakeQuantOptions::narrow_range}}}},
    {BUCKETIZE, {{{real_list, BucketizeOptions::boundaries}}}},

    {CONV_2D, {{{choice_from_1, Conv2DOptions::padding}, {number, Conv2DOptions::stride_w},
                {number, Conv2DOptions::stride_h}, {choice, Conv2DOptions::fused_activation_function},
                {number, Conv2DOptions::dilation_w_factor}, {number, Conv2DOptions::dilation_h_factor}}}},
    {DEPTHWISE_CONV_2D,
     {{{choice_from_1, DepthwiseConv2DOptions::padding}, {number, DepthwiseConv2DOptions::stride_w},
       {number, DepthwiseConv2DOptions::stride_h}, {number, DepthwiseConv2DOptions::depth_multiplier},
       {choice, DepthwiseConv2DOptions::fused_activation_function},
       {number, DepthwiseConv2DOptions::dilation_w_factor}, {number, DepthwiseConv2DOptions::dilation_h_factor}}}},
    {TRANSPOSE_CONV,
     {{{choice_from_1, TransposeConvOptions::padding}, {number, TransposeConvOptions::stride_w},
       {number, TransposeConvOptions::stride_h}, {choice, TransposeConvOptions::fused_activation_function}}}},
    {CONV_3D, volume}, {CONV_3D_TRANSPOSE, volume},
    {FULLY_CONNECTED,
     {{{choice, FullyConnectedOptions::fused_activation_function}, {choice, FullyConnectedOptions::weights_format},
       {flag, FullyConnectedOptions::keep_num_dims}, {flag, FullyConnectedOptions::asymmetric_quantize_inputs}}}},
    {BATCH_MATMUL, {{{flag, BatchMatMulOptions::adj_x}, {flag, BatchMatMulOptions::adj_y},
                     {flag, BatchMatMulOptions::asymmetric_quantize_inputs}}}},
    {MAX_POOL_2D, pool}, {AVERAGE_POOL_2D, pool}, {L2_POOL_2D, pool},
    {RESIZE_BILINEAR,
     {{{flag, ResizeBilinearOptions::align_corners}, {flag, ResizeBilinearOptions::half_pixel_centers}}}},
    {RESIZE_NEAREST_NEIGHBOR, {{{flag, ResizeNearestNeighborOptions::align_corners},
                                {flag, ResizeNearestNeighborOptions::half_pixel_centers}}}},
    {LSTM, {{{choice, LSTMOptions::fused_activation_function}, {real, LSTMOptions::cell_clip},
             {real, LSTMOptions::proj_clip}, {choice, LSTMOptions::kernel_type},
             {flag, LSTMOptions::asymmetric_quantize_inputs}}}},
    {UNIDIRECTIONAL_SEQUENCE_LSTM,
     {{{choice, UnidirectionalSequenceLSTMOptions::fused_activation_function},
       {real, UnidirectionalSequenceLSTMOptions::cell_clip}, {real, UnidirectionalSequenceLSTMOptions::proj_clip},
       {flag, UnidirectionalSequenceLSTMOptions::time_major},
       {flag, UnidirectionalSequenceLSTMOptions::asymmetric_quantize_inputs},
       {flag, UnidirectionalSequenceLSTMOptions::diagonal_recurrent_tensors}}}},
    {BIDIRECTIONAL_SEQUENCE_LSTM,
     {{{choice, BidirectionalSequenceLSTMOptions::fused_activation_function},
       {real, BidirectionalSequenceLSTMOptions::cell_clip}, {real, BidirectionalSequenceLSTMOptions::proj_clip},
       {flag, BidirectionalSequenceLSTMOptions::merge_outputs}, {flag, BidirectionalSequenceLSTMOptions::time_major},
       {flag, BidirectionalSequenceLSTMOptions::asymmetric_quantize_inputs}}}},
    {RNN, {{{choice, RNNOptions::fused_activation_function}, {flag, RNNOptions::asymmetric_quantize_inputs}}}},
    {UNIDIRECTIONAL_SEQUENCE_RNN,
     {{{flag, SequenceRNNOptions::time_major}, {choice, SequenceRNNOptions::fused_activation_function},
       {flag, SequenceRNNOptions::asymmetric_quantize_inputs}}}},
    {BIDIRECTIONAL_SEQUENCE_RNN,
     {{{flag, BidirectionalSequenceRNNOptions::time_major},
       {choice, BidirectionalSequenceRNNOptions::fused_activation_function},
       {flag, BidirectionalSequenceRNNOptions::merge_outputs},
       {flag, BidirectionalSequenceRNNOptions::asymmetric_quantize_inputs}}}},
    {SVDF, {{{number, SVDFOptions::rank}, {choice, SVDFOptions::fused_activation_function},
             {flag, SVDFOptions::asymmetric_quantize_inputs}}}},

    {SOFTMAX, {{{real, SoftmaxOptions::beta}}}},
    {L2_NORMALIZATION, {{{choice, L2NormOptions::fused_activation_function}}}},
    {LOCAL_RESPONSE_NORMALIZATION,
     {{{number, LocalResponseNormalizationOptions::radius}, {real, LocalResponseNormalizationOptions::bias},
       {real, LocalResponseNormalizationOptions::alpha}, {real, LocalResponseNormalizationOptions::beta}}}},
    {MEAN, reducer}, {SUM, reducer}, {REDUCE_PROD, reducer}, {REDUCE_MAX, reducer}, {REDUCE_MIN, reducer},
    {REDUCE_ANY, reducer}, {REDUCE_ALL, reducer},
    {CUMSUM, {{{flag, CumsumOptions::exclusive}, {flag, CumsumOptions::reverse}}}},
    {RANDOM_UNIFORM, seeds}, {RANDOM_STANDARD_NORMAL, seeds}, {MULTINOMIAL, seeds},

    {RESHAPE, {{{counted_numbers, ReshapeOptions::new_shape}}}},
    {SQUEEZE, {{{counted_numbers, SqueezeOptions::squeeze_dims}}}},
    {CONCATENATION,
     {{{number, ConcatenationOptions::axis}, {choice, ConcatenationOptions::fused_activation_function}}}},
    {PACK, {{{number, PackOptions::values_count}, {number, PackOptions::axis}}}},
    {UNPACK, {{{number, UnpackOptions::num}, {number, UnpackOptions::axis}}}},
    {STRIDED_SLICE,
     {{{number, StridedSliceOptions::begin_mask}, {number, StridedSliceOptions::end_mask},
       {number, StridedSliceOptions::ellipsis_mask}, {number, StridedSliceOptions::new_axis_mask},
       {number, StridedSliceOptions::shrink_axis_mask}, {flag, StridedSliceOptions::offset}}}},
    {MIRROR_PAD, {{{choice_from_1, MirrorPadOptions::mode}}}},
    {SPACE_TO_DEPTH, {{{number, SpaceToDepthOptions::block_size}}}},
    {DEPTH_TO_SPACE, {{{number, DepthToSpaceOptions::block_size}}}},
    {GATHER, {{{number, GatherOptions::axis}, {number, GatherOptions::batch_dims}}}},
    {REVERSE_SEQUENCE, {{{number, ReverseSequenceOptions::seq_dim}, {number, ReverseSequenceOptions::batch_dim}}}},
    {ONE_HOT, {{{number, OneHotOptions::axis}}}},
    // The tensors say all that their options do.
    {ARG_MAX}, {ARG_MIN}, {CAST}, {SHAPE}, {SPARSE_TO_DENSE}, {SPLIT}, {SPLIT_V}, {UNIQUE},

    {REDUCE_WINDOW, {{{number, ReduceWindowOptions::reduce_function}}}},
    {STABLEHLO_PAD,
     {{{longs_by_axis, StablehloPadOptions::edge_padding_low}, {longs_by_axis, StablehloPadOptions::edge_padding_high},
       {longs_by_axis, StablehloPadOptions::interior_padding}}}},
    {STABLEHLO_REDUCE_WINDOW,
     {{{longs_by_axis, StablehloReduceWindowOptions::window_dimensions},
       {longs_by_axis, StablehloReduceWindowOptions::window_strides},
       {longs_by_axis, StablehloReduceWindowOptions::base_dilations},
       {longs_by_axis, StablehloReduceWindowOptions::window_dilations},
       {longs_by_side, StablehloReduceWindowOptions::padding},
       {combining_graph, StablehloReduceWindowOptions::body_subgraph_index}}}},
    {STABLEHLO_GATHER,
     {{{counted_longs, StablehloGatherOptions::offset_dims},
       {counted_longs, StablehloGatherOptions::collapsed_slice_dims},
       {counted_longs, StablehloGatherOptions::start_index_map},
       {long_number, StablehloGatherOptions::index_vector_dim}, {counted_longs, StablehloGatherOptions::slice_sizes}}}},
    {STABLEHLO_SCATTER,
     {{{unused_flag}, {counted_longs, StablehloScatterOptions::update_window_dims},
       {counted_longs, StablehloScatterOptions::inserted_window_dims},
       {counted_longs, StablehloScatterOptions::scatter_dims_to_operand_dims},
       {long_number, StablehloScatterOptions::index_vector_dim}, {unused_flag},
       {combining_graph, StablehloScatterOptions::update_computation_subgraph_index}}}},
    {STABLEHLO_COMPOSITE,
     {{{unused_pointer}, {called_graph, StableHLOCompositeOptions::decomposition_subgraph_index}}}},
};
// clang-format on

}  // namespace params

inline const Params* find_params(BuiltinOperator code) {
  const Params* row = std::ranges::find(params::rows, code, &Params::code);
  return row == std::end(params::rows) ? nullptr : row;
}

}  // namespace anygpu::detail::tflite

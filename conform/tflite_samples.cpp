#include "conform/op_samples.hpp"

namespace anygpu::detail::conform {

std::vector<Row> tflite_rows() {
  using enum DataType;
  using Text = std::string;
  const Operand x{{3, 5, 7}};
  const Operand mask{{5, 7}, boolean, 0, 2};
  const Operand channels{{4}, float32, 0.5, 2};
  const Operand picks{{3, 2, 7}, int64, -5, 5};
  const Operand square{{4, 4}};
  const Operand volume{{1, 3, 4, 5, 4}};
  const Operand none{.role = Operand::absent};
  const Attributes hlo_windows{{"index_axis", Index{1}},
                               {"indexed_axes", Shape{1}},
                               {"dropped_axes", Shape{1}},
                               {"window_axes", Shape{0, 2}}};
  const auto with = [](Attributes attributes, const char* name, const Attribute& value) {
    attributes.emplace(name, value);
    return attributes;
  };
  return {
      {"Sum Reduce Reverse", {x, ints({1})}},
      {"FloorDiv RightShift", {{{5, 7}, int32, -99, 99}, {{7}, int32, 1, 9}}},
      {"BatchMatMul", {x, {{3, 7, 9}}}},
      {"Split", {x, number(0)}, {}, 3},
      {"Unpack", {x}, {}, 3},
      {"Transpose", {x, ints({2, 0, 1})}},
      {"Gather", {x, picks}, {{"axis", Index{1}}, {"batch_dims", Index{1}}}},
      {"EmbeddingLookup", {picks, {{5, 7}}}},
      {"OneHot", {picks, number(5), {{}}, {{}}}},
      {"Select", {mask, {{5, 7}}, {{5, 7}}}},
      {"Cast", {x}, {}, 1, int32},
      {"Where", {mask}},
      {"ScatterNd", {{{9, 2}, int64, 0, 3}, {{9, 7}}, ints({3, 5, 7})}},
      {"BroadcastArgs", {ints({3, 1}), ints({4})}},
      {"NonMaxSuppression", {{{40, 4}}, {{40}}, number(9), {{}, float32, 0.3, 0.3}, {{}}}, {}, 2},
      {"BasicLstm", {{{2, 3}}, {{2, 4}}, {{16, 7}}, {{16}}, {{2, 4}}}, {}, 2},
      {"Lstm",
       {{{2, 3, 4}},
        {{2, 4}},
        {{2, 4}},
        none,
        square,
        square,
        square,
        none,
        square,
        square,
        square,
        none,
        none,
        none,
        none,
        channels,
        channels,
        channels}},
      {"Rnn", {{{2, 3, 4}}, {{2, 4}}, square, square, channels}, {}, 2},
      {"Svdf", {{{2, 4}}, {{2, 20}}, square, {{4, 5}}, channels}, {}, 2},
      {"Conv3d", {volume, {{2, 2, 3, 4, 4}}, channels}},
      {"Conv3dTranspose",
       {volume, {{2, 2, 3, 4, 4}}, channels, ints({1, 3, 4, 5, 4})},
       {{"padding", Index{0}}}},
      {"Bitcast", {x}, {}, 1, uint8},
      {"Bucketize", {x}, {{"boundaries", std::vector{-1.F, 0.F, 0.5F}}}},
      {"Rfft2d", {x, ints({4, 8})}, {}, 2},
      {"Unique", {{{40}, int32, 0, 20}}, {}, 2},
      {"SparseToDense", {{{1, 2}, int32, 0, 5}, ints({5, 7}), {{1}}, {{}}}},
      {"DynamicUpdateSlice", {x, {{3, 2, 4}}, {{3}, int32, -1, 6}}},
      {"Segments", {x, {{3, 5}, int32, -1, 4}, number(4)}, {{"combine", Text("max")}}},
      {"Dilate", {x, ints({1, 2, 3}), {{}}}},
      {"ReduceWindow", {x, {{}}, ints({1, 2, 3}), ints({1, 2, 1}), ints({1, 1, 2})}},
      {"HloPad",
       {x, {{}}},
       {{"low", Shape{0, 1, -1}}, {"high", Shape{1, 0, 2}}, {"interior", Shape{0, 1, 0}}}},
      {"HloReduceWindow", {x, {{}}}, {{"size", Shape{1, 2, 3}}, {"combine", Text("max")}}},
      {"HloGather", {x, {{4, 1}, int32, -1, 6}}, with(hlo_windows, "size", Shape{3, 1, 7})},
      {"HloScatter", {x, {{4, 1}, int32, -1, 6}, {{3, 4, 7}}}, with(hlo_windows, "combine", Text("add"))},
      {"DetectionPostProcess",
       {{{1, 40, 4}}, {{1, 40, 4}}, {{40, 4}, float32, 0.2, 0.8}},
       {{"max_detections", Index{9}},
        {"num_classes", Index{3}},
        {"use_regular_nms", Index{1}},
        {"nms_iou_threshold", 0.4F},
        {"nms_score_threshold", 0.F},
        {"x_scale", 10.F},
        {"y_scale", 10.F},
        {"w_scale", 5.F},
        {"h_scale", 5.F}},
       4},
  };
}

std::vector<Row> mediapipe_rows() {
  const Operand image{{2, 6, 8, 4}};
  const Operand matrices{{2, 4, 4}, DataType::float32, 0, 1};
  const Attributes halving{
      {"size_x", Index{2}}, {"size_y", Index{2}}, {"stride_x", Index{2}}, {"stride_y", Index{2}}};
  return {
      {"Convolution2DTransposeBias",
       {image, {{3, 2, 2, 4}}, {{3}}},
       {{"stride_x", Index{2}}, {"stride_y", Index{2}}}},
      {"MaxPoolingWithArgmax2D", {image}, halving, 2},
      {"MaxUnpooling2D", {image, {image.shape, DataType::float32, 0, 4}}, halving},
      {"Resampler", {image, {{2, 3, 5, 2}, DataType::float32, -2, 9}}},
      {"TransformTensorBilinear",
       {image, matrices},
       {{"output_height", Index{5}}, {"output_width", Index{7}}}},
      {"TransformLandmarks", {{{2, 9, 3}}, matrices}},
      {"Landmarks2TransformMatrix",
       {{{1, 9, 3}}},
       {{"left_rotation_idx", Index{1}},
        {"right_rotation_idx", Index{4}},
        {"subset_idxs", Shape{1, 2, 4, 7}},
        {"output_height", Index{5}},
        {"output_width", Index{7}}}},
  };
}

}  // namespace anygpu::detail::conform

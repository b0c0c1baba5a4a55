#include "formats/tflite_custom.hpp"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/reading.hpp"

namespace anygpu::detail {
namespace {

/// Its options are either a FlexBuffers map or a C struct of integers. The names are separated by spaces.
struct CustomOp {
  std::string_view name;
  std::string_view kind;
  int version = 0;  ///< If its versions differ in meaning, the one that is supported.
  std::string_view struct_fields = {};
  std::string_view integers = {};
  std::string_view reals = {};
  std::string_view lists = {};
};

constexpr std::string_view pool_fields = "padding stride_x stride_y size_x size_y activation";

constexpr CustomOp custom_ops[] = {
    {.name = "TFLite_Detection_PostProcess",
     .kind = "tflite.DetectionPostProcess",
     .integers = "detections_per_class max_classes_per_detection max_detections num_classes use_regular_nms",
     .reals = "h_scale nms_iou_threshold nms_score_threshold w_scale x_scale y_scale"},
    {"Convolution2DTransposeBias", "mediapipe.Convolution2DTransposeBias", 0, "padding stride_x stride_y"},
    {"MaxPoolingWithArgmax2D", "mediapipe.MaxPoolingWithArgmax2D", 0, pool_fields},
    {"MaxUnpooling2D", "mediapipe.MaxUnpooling2D", 0, pool_fields},
    {"Resampler", "mediapipe.Resampler"},
    {"TransformLandmarks", "mediapipe.TransformLandmarks", 2},
    {.name = "TransformTensorBilinear",
     .kind = "mediapipe.TransformTensorBilinear",
     .version = 2,
     .integers = "output_height output_width"},
    {.name = "Landmarks2TransformMatrix",
     .kind = "mediapipe.Landmarks2TransformMatrix",
     .version = 2,
     .integers = "left_rotation_idx output_height output_width right_rotation_idx",
     .reals = "multiplier scale_x scale_y target_rotation_radians",
     .lists = "subset_idxs"},
};

Attributes read_struct(const CustomOp& op, std::string_view options) {
  const std::vector<std::string_view> names = pieces(op.struct_fields, ' ');
  if (options.size() < names.size() * sizeof(std::int32_t))
    fail_damaged("the op's options have {} bytes, which is too few for {} numbers", options.size(),
                 names.size());
  Attributes attributes;
  for (Index i = 0; const std::string_view name : names) {
    const Index value = load_element<std::int32_t>(reinterpret_cast<const std::byte*>(options.data()), i++);
    attributes.emplace(name, name == "padding" ? value - 1 : value);  // The C enum starts with "unknown".
  }
  return attributes;
}

template <class Vector>
Shape integers_in(const Vector& vector) {
  Shape values(vector.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = vector[i].AsInt64();
  return values;
}

Attributes read_map(const CustomOp& op, std::string_view options) {
  if (options.empty() || op.integers.empty()) return {};
  const std::vector<std::uint8_t> aligned(options.begin(), options.end());
  std::vector<std::uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(aligned.data(), aligned.size(), &visited) ||
      !flexbuffers::GetRoot(aligned).IsMap())
    fail_damaged("the op's options are not a FlexBuffers map");
  const flexbuffers::Map map = flexbuffers::GetRoot(aligned).AsMap();
  Attributes attributes;
  const auto read_each = [&](std::string_view names, auto read) {
    for (const std::string_view name : pieces(names, ' ')) {
      if (const flexbuffers::Reference value = map[std::string(name)]; !value.IsNull())
        attributes.emplace(name, read(value));
    }
  };
  read_each(op.integers, [](flexbuffers::Reference value) { return Index{value.AsInt64()}; });
  read_each(op.reals, [](flexbuffers::Reference value) { return value.AsFloat(); });
  read_each(op.lists, [](flexbuffers::Reference value) {
    return value.IsTypedVector() ? integers_in(value.AsTypedVector()) : integers_in(value.AsVector());
  });
  return attributes;
}

}  // namespace

std::optional<Node> read_custom_op(std::string_view name, int version, std::string_view options) {
  const auto* op = std::ranges::find(custom_ops, name, &CustomOp::name);
  if (op == std::end(custom_ops)) return std::nullopt;
  if (op->version != 0 && version != op->version)
    return unknown_op(fmt::format("{} version {}", name, version));
  return Node{.kind = std::string(op->kind),
              .attributes = op->struct_fields.empty() ? read_map(*op, options) : read_struct(*op, options),
              .spelling = std::string(name)};
}

}  // namespace anygpu::detail

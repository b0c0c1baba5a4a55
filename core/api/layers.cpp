// The node for each descriptor of layers.hpp.
#include "api/layers.hpp"

#include "anygpu/layers.hpp"
#include "api/access.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace anygpu {
namespace layer {
namespace {

using namespace detail;

/// In the order of `Any`.
constexpr std::string_view kinds =
    "Abs Activation Addition ArgMinMax BatchNormalization BatchToSpaceNd Comparison Concat ConvertFp16ToFp32 "
    "ConvertFp32ToFp16 Convolution2d DepthToSpace DepthwiseConvolution2d Dequantize Division "
    "ElementwiseUnary "
    "Floor FullyConnected Greater InstanceNormalization L2Normalization Lstm Maximum Mean Minimum "
    "Multiplication Normalization Pad Permute Pooling2d Prelu Quantize QuantizedLstm Reshape Resize Rsqrt "
    "Slice Softmax SpaceToBatchNd SpaceToDepth Splitter Stack StridedSlice Subtraction "
    "TransposeConvolution2d";

class NodeWriter {
 public:
  explicit NodeWriter(Node& node) : node_(node) {}

  template <class Tag>
  void operator()(Plain<Tag> /*unused*/) {}

  void operator()(QuantizedLstm /*unused*/) { node_.outputs.resize(2); }
  void operator()(const Activation& d) { set("function", d.function).set("a", d.a).set("b", d.b); }
  void operator()(const ElementwiseUnary& d) { set("operation", d.operation); }
  void operator()(const Comparison& d) { set("operation", d.operation); }
  void operator()(const ArgMinMax& d) { set("function", d.function).set("axis", d.axis); }
  void operator()(const Mean& d) { set("axes", d.axes).set("keep_dims", d.keep_dims); }
  void operator()(const Softmax& d) { set("beta", d.beta).set("axis", d.axis); }
  void operator()(const Convolution2d& d) { convolution(d).set("dilation", d.dilation); }
  void operator()(const DepthwiseConvolution2d& d) { convolution(d).set("dilation", d.dilation); }
  void operator()(const BatchNormalization& d) { set(d.data_layout).set("eps", d.eps); }
  void operator()(const L2Normalization& d) { set(d.data_layout).set("eps", d.eps); }
  void operator()(const Permute& d) { set("dim_mappings", d.dim_mappings); }
  void operator()(const Reshape& d) { set("target_shape", d.target_shape); }
  void operator()(const Slice& d) { set("begin", d.begin).set("size", d.size); }
  void operator()(const Stack& d) { set("axis", d.axis); }
  void operator()(const Concat& d) { set("axis", d.axis).set("origins", flattened(d.origins)); }
  void operator()(const Pad& d) { set("pad_list", flattened(d.pad_list)).set("pad_value", d.pad_value); }
  void operator()(const SpaceToDepth& d) { set(d.data_layout).set("block_size", d.block_size); }
  void operator()(const DepthToSpace& d) { set(d.data_layout).set("block_size", d.block_size); }
  void operator()(const SpaceToBatchNd& d) { blocks(d.data_layout, d.block, d.padding); }
  void operator()(const BatchToSpaceNd& d) { blocks(d.data_layout, d.block, d.crops); }

  void operator()(const TransposeConvolution2d& d) {
    convolution(d);
    if (!d.output_shape.empty()) set("output_shape", d.output_shape);
  }

  void operator()(const FullyConnected& d) {
    node_.inputs.resize(d.bias_enabled ? 3 : 2);
    set("transposed", d.transpose_weight_matrix);
  }

  void operator()(const Pooling2d& d) {
    set(d.data_layout)
        .set(d.padding)
        .set("pool_type", d.pool_type)
        .set("size", d.size)
        .set("stride", d.stride);
    set("ceiling", d.output_shape_rounding).set("count_padding", d.padding_method == Pooling2d::ignore_value);
  }

  void operator()(const InstanceNormalization& d) {
    set(d.data_layout).set("gamma", d.gamma).set("beta", d.beta).set("eps", d.eps);
  }

  void operator()(const Normalization& d) {
    set(d.data_layout).set("within", d.norm_channel_type).set("local_contrast", d.norm_method_type);
    set("radius", d.norm_size < 0 ? d.norm_size : d.norm_size / 2)
        .set("alpha", d.alpha)
        .set("beta", d.beta)
        .set("k", d.k);
  }

  void operator()(const Resize& d) {
    set(d.data_layout).set("target", Shape{d.target.y, d.target.x}).set("nearest", d.method);
    set("align_corners", d.align_corners).set("half_pixel_centers", d.half_pixel_centers);
  }

  void operator()(const Splitter& d) {
    Shape begin;
    Shape size;
    for (const Slice& view : d.views) {
      if (view.begin.size() != d.views[0].size.size() || view.size.size() != view.begin.size()) {
        fail<ModelError>(
            "the views of a Splitter must all have one rank, but one has the origin {} and the size {}",
            describe(view.begin), describe(view.size));
      }
      begin = joined(begin, view.begin);
      size = joined(size, view.size);
    }
    node_.outputs.resize(d.views.size());
    set("begin", begin).set("size", size);
  }

  void operator()(const StridedSlice& d) {
    set("begin", d.begin).set("end", d.end).set("stride", d.stride);
    set("begin_mask", d.begin_mask).set("end_mask", d.end_mask).set("shrink_axis_mask", d.shrink_axis_mask);
    set("ellipsis_mask", d.ellipsis_mask).set("new_axis_mask", d.new_axis_mask);
  }

  void operator()(const Lstm& d) {
    const bool gate = !d.cifg_enabled;
    const bool peep = d.peephole_enabled;
    const bool norm = d.layer_norm_enabled;
    for (const bool present : {true,
                               true,
                               true,
                               gate,
                               true,
                               true,
                               true,
                               gate,
                               true,
                               true,
                               true,
                               peep && gate,
                               peep,
                               peep,
                               gate,
                               true,
                               true,
                               true,
                               d.projection_enabled,
                               d.projection_enabled && d.projection_bias_enabled,
                               norm && gate,
                               norm,
                               norm,
                               norm}) {
      node_.inputs.push_back(present ? 0 : no_value);
    }
    node_.outputs.resize(4);
    set("activation", d.activation).set("cell_clip", d.cell_clip).set("projection_clip", d.projection_clip);
  }

 private:
  template <class T>
  NodeWriter& set(const std::string& name, const T& value) {
    if constexpr (std::is_same_v<T, Extent>) {
      set(name + "_x", value.x).set(name + "_y", value.y);
    } else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
      node_.attributes[name] = static_cast<Index>(value);
    } else {
      node_.attributes[name] = value;
    }
    return *this;
  }

  NodeWriter& set(DataLayout layout) { return set("channels_first", layout == DataLayout::nchw); }
  NodeWriter& set(const Padding& p) { return set("pads", Shape{p.top, p.left, p.bottom, p.right}); }

  template <class Descriptor>
  NodeWriter& convolution(const Descriptor& d) {
    node_.inputs.resize(d.bias_enabled ? 3 : 2);
    return set(d.data_layout).set(d.padding).set("stride", d.stride);
  }

  void blocks(DataLayout layout, Extent block, const Padding& p) {
    set(layout).set("block", Shape{block.y, block.x}).set("borders", Shape{p.top, p.bottom, p.left, p.right});
  }

  template <class Row>
  static Shape flattened(const std::vector<Row>& rows) {
    Shape all;
    for (const Row& row : rows) all.insert(all.end(), row.begin(), row.end());
    return all;
  }

  Node& node_;
};

}  // namespace

Op to_op(const Any& descriptor) {
  static const std::vector<std::string_view> names = pieces(kinds, ' ');
  Node node{fmt::format("armnn.{}", names.at(descriptor.index()))};
  std::visit(NodeWriter(node), descriptor);
  return Access::op(std::move(node));
}

}  // namespace layer

void detail::complete_results(Node& node, const Encoding& input) {
  using enum DataType;
  if (!node.kind.starts_with("armnn.") || !input.is_quantized()) return;
  const std::string kind = node.kind.substr(6);
  if (kind == "Softmax") {
    const DataType type = node.results.empty() ? input.type : node.results[0].type;
    const auto [low, high] = range_of(type);
    node.results = {
        input.type == int16
            ? Encoding{int16, {{0x1p-15F}}}
            : Encoding{type, {{static_cast<float>(1 / (high - low + 1))}, {static_cast<std::int32_t>(low)}}}};
  } else if (kind == "QuantizedLstm") {
    node.results = {{int16, {{0x1p-11F}}}, input};
  } else if (node.results.empty() && kind != "Comparison" && kind != "Greater" && kind != "ArgMinMax" &&
             kind != "Dequantize") {
    node.results.assign(node.outputs.size(), input);
    if (kind == "Lstm") node.results[2].quantization = node.quantizations[2];
  }
}

}  // namespace anygpu

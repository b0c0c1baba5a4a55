#include "conform/typical_layers.hpp"

#include "api/access.hpp"
#include "base/fail.hpp"
#include "conform/op_samples.hpp"

namespace anygpu::detail::conform {
namespace {

std::vector<std::pair<std::string_view, Row>> typical_layers() {
  using enum DataType;
  const auto weights = [](const Shape& shape) {
    return Operand{shape, float32, -0.1, 0.1, Operand::weights};
  };
  const auto bytes = [](const Shape& shape) { return Operand{shape, uint8, 0, 256}; };
  const auto byte_weights = [](const Shape& shape, DataType type = int8) {
    return Operand{shape, type, type == int8 ? -127. : 0., type == int8 ? 128. : 256., Operand::weights};
  };
  const auto four_bit_product = [&](Index rows, Index size) {
    return Row{"com.microsoft.MatMulNBits",
               {{{rows, size}}, byte_weights({size, size / 32, 16}, uint8), weights({size, size / 32})},
               {{"K", size}, {"N", size}, {"block_size", Index{32}}}};
  };
  const Attributes::value_type padded{"pads", Shape{1, 1, 1, 1}};
  const Operand image{{1, 64, 112, 112}};
  const Operand rows{{1024, 1024}};
  const Operand heads{{1, 12, 256, 64}};
  const Operand none{.role = Operand::absent};
  return {
      {"matmul 512x1024x1024", {"MatMul", {{{512, 1024}}, weights({1024, 1024})}}},
      {"conv 3x3 128x28x28", {"Conv", {{{1, 128, 28, 28}}, weights({128, 128, 3, 3})}, {padded}}},
      {"conv 1x1 256x56x56 to 64", {"Conv", {{{1, 256, 56, 56}}, weights({64, 256, 1, 1})}}},
      {"conv 7x7 3x224x224 to 64",
       {"Conv",
        {{{1, 3, 224, 224}}, weights({64, 3, 7, 7})},
        {{"pads", Shape(4, 3)}, {"strides", Shape{2, 2}}}}},
      {"depthwise 3x3 144x56x56",
       {"Conv", {{{1, 144, 56, 56}}, weights({144, 1, 3, 3})}, {padded, {"group", Index{144}}}}},
      {"attention 12x256x64", {"Attention", {heads, heads, heads}}},
      {"matvec 2048x2048", {"MatMul", {{{1, 2048}}, weights({2048, 2048})}}},
      {"4-bit matvec 4096x4096", four_bit_product(1, 4096)},
      {"4-bit matmul 256x1024x1024", four_bit_product(256, 1024)},
      {"8-bit matmul 512x1024x1024", {"MatMulInteger", {bytes({512, 1024}), byte_weights({1024, 1024})}}},
      {"8-bit conv 3x3 128x28x28",
       {"ConvInteger", {bytes({1, 128, 28, 28}), byte_weights({128, 128, 3, 3})}, {padded}}},
      {"add 1024x1024", {"Add", {rows, rows}}},
      {"transpose 1024x1024", {"Transpose", {rows}}},
      {"softmax 1024x1024", {"Softmax", {rows}}},
      {"layer norm 1024x1024", {"LayerNormalization", {rows, weights({1024})}}},
      {"sum of rows 1024x1024", {"ReduceSum", {rows, ints({1})}}},
      {"max pool 3x3 64x112x112",
       {"MaxPool", {image}, {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}, padded}}},
      {"resize 64x112x112 to 224",
       {"Resize", {image, none, none, ints({1, 64, 224, 224})}, {{"mode", std::string("linear")}}}},
      {"gather 1024 of 4096x512", {"Gather", {weights({4096, 512}), {{1024}, int32, 0, 4096}}}},
      {"cumsum 1024x1024", {"CumSum", {rows, number(1)}}},
      {"top 40 of 50000", {"TopK", {{{1, 50'000}}, ints({40})}, {}, 2}},
  };
}

}  // namespace

std::vector<std::string> typical_layer_names() {
  std::vector<std::string> names;
  for (const auto& [name, row] : typical_layers()) names.emplace_back(name);
  return names;
}

TypicalLayer typical_layer(std::string_view name) {
  for (const auto& [known, row] : typical_layers()) {
    if (known != name) continue;
    OpSample sample = sample_of(row.kinds, row, 1);
    return {Access::graph(std::move(sample.model)), std::move(sample.inputs)};
  }
  fail<InputError>("there is no built-in layer named '{}'", name);
}

}  // namespace anygpu::detail::conform

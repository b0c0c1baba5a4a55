#pragma once

#include <string_view>
#include <vector>

namespace anygpu::detail::onnx {

/// A graph's NodeProtos, each after those whose results it reads. ONNX asks for that order, but tools such as
/// the float16 converter append their nodes at the end. Nodes that are in order already stay so.
std::vector<std::string_view> in_dependency_order(const std::vector<std::string_view>& nodes);

}  // namespace anygpu::detail::onnx

#pragma once

#include "anygpu/session.hpp"
#include "device/backend.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

/// The library's way in to the public classes.
struct Access {
  static const BackendPtr& backend(const Device& device) { return device.backend_; }
  static Device device(BackendPtr backend) { return Device(std::move(backend)); }
  static const BufferPtr& buffer(const Tensor& tensor) { return tensor.buffer_; }
  static Tensor tensor(DataType type, Shape shape, BufferPtr buffer) {
    return {type, std::move(shape), std::move(buffer)};
  }
  static Op op(Node node) { return Op(std::make_shared<const Node>(std::move(node))); }
  static const Node& node(const Op& op) { return *op.node_; }
  static const Model& model(const Graph& graph) { return *graph.model_; }
  static Graph graph(Model model) {
    Graph graph;
    *graph.model_ = std::move(model);
    return graph;
  }
  static Executor& executor(const Session& session) { return *session.executor_; }
};

}  // namespace anygpu::detail

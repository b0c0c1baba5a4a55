#include "kernel.hpp"

#include <utility>

#include "base/fail.hpp"

namespace anygpu::litert {
namespace {

Shape shape_of(const LiteTensor& tensor) {
  return {items_of(tensor.dims).begin(), items_of(tensor.dims).end()};
}

DataType type_of(const Port& port) { return port.type.value_or(DataType::float32); }

void resize(Context& context, int id, const Shape& shape) {
  const std::vector<int> dims(shape.begin(), shape.end());
  if (!std::ranges::equal(dims, shape) ||
      context.resize_tensor(&context, &context.tensors[id], new_ints(dims).release()) != Status::ok)
    detail::fail<UnsupportedError>("LiteRT cannot give tensor {} the shape [{}]", id, fmt::join(shape, ", "));
}

}  // namespace

Kernel::Kernel(std::shared_ptr<const detail::Offload> offload, const LiteExcerpt& partition)
    : offload_(std::move(offload)), inputs_(partition.inputs), outputs_(partition.outputs) {
  if (!outputs_.empty()) graph_ = detail::Offload::borrowing_graph(partition.excerpt);
}

Session& Kernel::session() { return session_ ? *session_ : session_.emplace(offload_->open(graph_)); }

void Kernel::return_memory(Context& context) noexcept {
  for (const auto& [id, memory] : std::exchange(withheld_, {})) context.tensors[id].data = memory;
}

void Kernel::prepare(Context& context) {
  if (outputs_.empty()) return;
  return_memory(context);
  std::vector<TensorType> inputs;
  for (std::size_t i = 0; const Port& port : graph_.inputs())
    inputs.push_back({type_of(port), shape_of(context.tensors[inputs_[i++]])});
  const std::optional<std::vector<Shape>> shapes = detail::plan_run(session(), inputs);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    LiteTensor& output = context.tensors[outputs_[i]];
    if (output.is_variable != 0) continue;
    if (shapes) {
      resize(context, outputs_[i], (*shapes)[i]);
    } else if (output.allocation != Allocation::dynamic) {
      output.allocation = Allocation::dynamic;
      output.data = nullptr;
    }
  }
}

void Kernel::invoke(Context& context) {
  if (outputs_.empty()) return;
  return_memory(context);
  NamedTensors inputs;
  for (std::size_t i = 0; const Port& port : graph_.inputs()) {
    const LiteTensor& input = context.tensors[inputs_[i++]];
    inputs.emplace(port.name, Tensor::borrow(type_of(port), shape_of(input), {input.data, input.bytes}));
  }
  // A variable is an input too, and a dynamic tensor has no memory yet.
  NamedTensors written;
  for (std::size_t i = 0; const Port& port : graph_.outputs()) {
    const LiteTensor& output = context.tensors[outputs_[i++]];
    if (output.is_variable == 0 && output.allocation != Allocation::dynamic)
      written.emplace(port.name, Tensor::wrap(type_of(port), shape_of(output), {output.data, output.bytes}));
  }
  const std::vector<Tensor> results = session().run_into(inputs, written);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (written.contains(graph_.outputs()[i].name)) continue;
    if (context.tensors[outputs_[i]].is_variable == 0) resize(context, outputs_[i], results[i].shape());
    LiteTensor& output = context.tensors[outputs_[i]];
    results[i].read(results[i].type(), {output.data, output.bytes});
    if (output.allocation == Allocation::dynamic && output.bytes == 0)
      withheld_[outputs_[i]] = std::exchange(output.data, nullptr);
  }
}

}  // namespace anygpu::litert

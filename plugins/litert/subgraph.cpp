#include "subgraph.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/fail.hpp"

namespace anygpu::litert {
namespace {

using detail::fail;

struct ElementType {
  std::uint8_t in_schema;
  int bits;  ///< 0 if its elements have no fixed size.
};

/// In the order of LiteRT's numbers, which start at 1.
constexpr ElementType element_types[] = {{0, 32}, {2, 32},  {3, 8},   {4, 64},  {5, 0},    {6, 8},   {7, 16},
                                         {8, 64}, {9, 8},   {1, 16},  {10, 64}, {11, 128}, {12, 64}, {13, 0},
                                         {14, 0}, {15, 32}, {16, 16}, {17, 4},  {18, 16},  {19, 2},  {20, 4}};

const ElementType* element_type_of(const LiteTensor& tensor) {
  return tensor.type >= 1 && tensor.type <= std::ssize(element_types) ? &element_types[tensor.type - 1]
                                                                      : nullptr;
}

void confirm(bool holds, std::string_view what) {
  if (!holds) {
    fail<UnsupportedError>(
        "this LiteRT lays out its structs otherwise than anygpu expects ({}); use ai-edge-litert 2.3", what);
  }
}

/// Follows no pointer, so it is safe whatever the layout.
void confirm_numbers(const LiteTensor& tensor) {
  constexpr int most_types = 64;
  confirm(tensor.type >= 0 && tensor.type < most_types, "a tensor's type");
  confirm(tensor.allocation >= Allocation::none && tensor.allocation <= Allocation::last,
          "a tensor's allocation");
  confirm(tensor.buffer_handle == -1 || tensor.delegate, "a tensor's buffer handle");
  confirm(tensor.is_stale <= 1 && tensor.is_variable <= 1, "a tensor's flags");
  confirm(tensor.quantization.kind >= Quantized::no && tensor.quantization.kind <= Quantized::last &&
              (tensor.quantization.kind == Quantized::no || tensor.quantization.params),
          "a tensor's quantisation");
}

void confirm_size(const LiteTensor& tensor) {
  const ElementType* type = element_type_of(tensor);
  const bool is_sized = tensor.allocation == Allocation::constant || tensor.allocation == Allocation::arena;
  if (!type || type->bits == 0 || !is_sized || tensor.sparsity || tensor.bytes == 0) return;
  confirm(tensor.dims && tensor.dims->size >= 0, "a tensor's shape");
  std::size_t bits = type->bits;
  for (const int size : tensor.dims->items()) bits *= size;
  confirm((bits + 7) / 8 == tensor.bytes, "a tensor's size");
}

}  // namespace

void FreeInts::operator()(Ints* array) const { std::free(array); }

std::unique_ptr<Ints, FreeInts> new_ints(std::span<const int> items) {
  std::unique_ptr<Ints, FreeInts> array(static_cast<Ints*>(std::malloc(sizeof(Ints) + items.size_bytes())));
  if (!array) throw std::bad_alloc();
  array->size = static_cast<int>(items.size());
  std::ranges::copy(items, reinterpret_cast<int*>(array.get() + 1));
  return array;
}

std::uint8_t schema_type_of(const LiteTensor& tensor) {
  const ElementType* type = element_type_of(tensor);
  if (!type) fail<UnsupportedError>("LiteRT's element type {} is unsupported", tensor.type);
  return type->in_schema;
}

Subgraph::Subgraph(Context& context) : context_(context) {
  const std::span<const LiteTensor> tensors(context.tensors, context.tensor_count);
  std::ranges::for_each(tensors, confirm_numbers);
  std::ranges::for_each(tensors, confirm_size);

  const Ints* plan = nullptr;
  confirm(context.get_execution_plan(&context, &plan) == Status::ok && plan, "the execution plan");
  plan_.assign(plan->items().begin(), plan->items().end());
  for (const int index : plan_) add_op(index);

  // The context does not list the outputs, but they are those of a partition that has every op.
  const Partition* partitions = nullptr;
  int count = 0;
  confirm(context.preview_partitions(&context, new_ints(plan_).get(), &partitions, &count) == Status::ok,
          "the preview of partitions");
  for (const Partition& partition : std::span(partitions, count))
    outputs_.insert(partition.outputs->items().begin(), partition.outputs->items().end());
}

void Subgraph::add_op(int index) {
  constexpr std::int32_t most_builtins = 1024;
  const LiteNode* node = nullptr;
  const Registration* registration = nullptr;
  confirm(context_.get_node(&context_, index, &node, &registration) == Status::ok, "a node");
  confirm(registration->builtin_code >= 0 && registration->builtin_code < most_builtins, "a node's code");
  const auto is_tensor = [&](int id) { return id >= no_tensor && std::cmp_less(id, context_.tensor_count); };
  for (const Ints* ids : {node->inputs, node->outputs, node->intermediates})
    confirm(std::ranges::all_of(items_of(ids), is_tensor), "a node's tensors");
  const Op& op =
      ops_[index] = {*node, registration->builtin_code, registration->custom_name, registration->version};

  const std::span inputs = items_of(node->inputs);
  const std::span outputs = items_of(node->outputs);
  read_.insert(inputs.begin(), inputs.end());
  if ((op.is(BuiltinOperator::DEQUANTIZE) || op.is(BuiltinOperator::DENSIFY)) && inputs.size() == 1 &&
      outputs.size() == 1 && inputs[0] != no_tensor &&
      (tensor(inputs[0]).allocation == Allocation::constant || unpackers_.contains(inputs[0])))
    unpackers_[outputs[0]] = index;
}

const LiteTensor& Subgraph::tensor(int id) const {
  if (id < 0 || std::cmp_greater_equal(id, context_.tensor_count))
    fail<ModelError>("the model refers to tensor {} of {}", id, context_.tensor_count);
  return context_.tensors[id];
}

int Subgraph::unpacker_of(int id) const {
  const auto found = unpackers_.find(id);
  return found == unpackers_.end() ? -1 : found->second;
}

}  // namespace anygpu::litert

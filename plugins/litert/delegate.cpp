// The library's entry points, and the choice of the ops that it takes over.
#include <algorithm>

#include "anygpu/error.hpp"
#include "kernel.hpp"

namespace anygpu::litert {
namespace {

using OffloadPtr = std::shared_ptr<const detail::Offload>;

struct OwnDelegate : Delegate {
  OffloadPtr offload;
};

/// Every callback goes through this, since no exception may reach LiteRT.
template <class Action>
Status catching(Context* context, Action action) noexcept {
  try {
    action();
    return Status::ok;
  } catch (const std::exception& error) {
    context->report_error(context, "anygpu: %s", error.what());
    return Status::error;
  }
}

/// The ops of one subgraph that the device can run.
class Claims {
 public:
  Claims(Context& context, OffloadPtr offload) : graph_(context), offload_(std::move(offload)) {
    for (const int index : graph_.plan()) {
      const bool is_claimed = is_supported(index);
      if (is_claimed) ops_.push_back(index);
      const std::span inputs = items_of(graph_.op(index).node.inputs);
      if (!is_claimed) read_by_litert_.insert(inputs.begin(), inputs.end());
    }
  }

  const std::vector<int>& ops() const { return ops_; }

  std::unique_ptr<Kernel> kernel_for(const Partition& partition) const {
    std::vector<int> outputs;
    std::ranges::copy_if(partition.outputs->items(), std::back_inserter(outputs), [&](int id) {
      return graph_.unpacker_of(id) < 0 || read_by_litert_.contains(id) || graph_.outputs().contains(id);
    });
    return std::make_unique<Kernel>(offload_, excerpt_of(graph_, partition.nodes->items(), outputs));
  }

 private:
  /// Until LiteRT has allocated, a tensor may have only a stand-in for its shape.
  bool may_lack_shape(int id) const {
    const LiteTensor& tensor = graph_.tensor(id);
    return tensor.allocation != Allocation::constant &&
           (items_of(tensor.dims).empty() || std::ranges::count(items_of(tensor.signature), -1) > 0);
  }

  bool is_supported(int index) const {
    try {
      std::vector<int> outputs;
      std::ranges::copy_if(items_of(graph_.op(index).node.outputs), std::back_inserter(outputs),
                           [&](int id) { return graph_.is_used(id); });
      const LiteExcerpt alone = excerpt_of(graph_, {&index, 1}, outputs);
      const Support::Status status = offload_->query(alone.excerpt).status;
      if (status != Support::invalid) return status == Support::supported;
      detail::Offload::borrowing_graph(alone.excerpt);  // It throws if the fault lies not in the shapes.
      return std::ranges::any_of(alone.inputs, [&](int id) { return may_lack_shape(id); });
    } catch (const Error&) {
      return false;
    }
  }

  Subgraph graph_;
  OffloadPtr offload_;
  std::vector<int> ops_;
  std::set<int> read_by_litert_;
};

/// LiteRT makes the kernels while it replaces the nodes, and passes nothing of ours but the delegate, which
/// several interpreters may share.
thread_local const Claims* claims_in_hand = nullptr;

template <void (Kernel::*step)(Context&)>
Status call_kernel(Context* context, LiteNode* node) {
  if (!node->user_data) return Status::error;  // Making it failed, which has been reported.
  return catching(context, [&] { (static_cast<Kernel*>(node->user_data)->*step)(*context); });
}

constexpr Registration kernel_registration{
    .init =
        [](Context* context, const char* partition, std::size_t) {
          void* kernel = nullptr;
          catching(context, [&] {
            kernel = claims_in_hand->kernel_for(*reinterpret_cast<const Partition*>(partition)).release();
          });
          return kernel;
        },
    .free =
        [](Context* context, void* kernel) {
          if (kernel) static_cast<Kernel*>(kernel)->return_memory(*context);
          delete static_cast<Kernel*>(kernel);
        },
    .prepare = call_kernel<&Kernel::prepare>,
    .invoke = call_kernel<&Kernel::invoke>,
    .custom_name = "anygpu",
    .version = 1};

Status take_over(Context* context, Delegate* delegate) {
  return catching(context, [&] {
    const Claims claims(*context, static_cast<OwnDelegate*>(delegate)->offload);
    const auto ops = new_ints(claims.ops());
    claims_in_hand = &claims;
    const Status status = context->replace_nodes(context, kernel_registration, ops.get(), delegate);
    claims_in_hand = nullptr;
    if (status != Status::ok) throw Error("LiteRT could not hand over the ops");
  });
}

}  // namespace
}  // namespace anygpu::litert

extern "C" {

ANYGPU_API anygpu::litert::Delegate* tflite_plugin_create_delegate(
    const char* const* keys, const char* const* values, std::size_t count,
    void (*report_error)(const char*)) noexcept {
  using namespace anygpu::litert;
  try {
    std::map<std::string, std::string> options;
    for (std::size_t i = 0; i < count; ++i) options[keys[i]] = values[i];
    return new OwnDelegate{{.prepare = take_over, .flags = Delegate::allows_dynamic_tensors},
                           std::make_shared<const anygpu::detail::Offload>(options, nullptr)};
  } catch (const std::exception& error) {
    if (report_error) report_error(error.what());
    return nullptr;
  }
}

ANYGPU_API void tflite_plugin_destroy_delegate(anygpu::litert::Delegate* delegate) noexcept {
  delete static_cast<anygpu::litert::OwnDelegate*>(delegate);
}
}

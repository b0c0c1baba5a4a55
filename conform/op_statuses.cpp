#include "api/executor.hpp"
#include "conform/conform.hpp"
#include "conform/op_samples.hpp"
#include "lower/op_table.hpp"
#include "runtime/registry.hpp"

namespace anygpu::detail::conform {
namespace {

/// Where the op of a kind's sample runs. It is the sample's last node, and so the last to be placed.
Placement sample_placement(std::string_view kind, const std::vector<BackendPtr>& backends) {
  // The kernels of an op with a subgraph belong to that, and the framework runs a Wildcard itself.
  if (kind == "If" || kind == "Loop" || kind == "Scan" || kind == "SequenceMap" || kind == "onednn.Wildcard")
    return {};
  const OpSample sample = sample_of(kind, 1);
  return Executor(sample.model, backends, {}).placement(sample.inputs).back();
}

}  // namespace

std::vector<OpStatus> op_statuses(const SessionOptions& options) {
  const std::vector<BackendPtr> backends{
      open_preferred(options.device, false, options.device_options, options.on_warning)[0], plain_host()};
  std::vector<OpStatus> statuses;
  for (const std::string_view kind : op_kinds()) {
    const std::size_t dot = kind.rfind('.');
    OpStatus op{.family = std::string(dot == std::string_view::npos ? "onnx" : kind.substr(0, dot)),
                .kind = std::string(kind.substr(dot + 1))};
    const Placement placement = sample_placement(kind, backends);
    if (placement.device.empty()) {
      op.status = OpStatus::structural;
    } else if (placement.device != backends[0]->id()) {
      op.status = OpStatus::host;
      op.reason = placement.reason;
    }
    statuses.push_back(std::move(op));
  }
  return statuses;
}

}  // namespace anygpu::detail::conform

#include <algorithm>

#include "api/access.hpp"
#include "api/executor.hpp"
#include "arguments.hpp"
#include "conform/op_samples.hpp"
#include "lower/op_table.hpp"
#include "report.hpp"
#include "runtime/registry.hpp"

namespace anygpu::cli {

void ops_command(const Arguments& arguments) {
  using namespace detail;
  const std::vector<BackendPtr> backends{
      open_preferred(arguments.session.device, false, {}, arguments.session.on_warning)[0], plain_host()};
  SessionOptions quiet;
  quiet.on_warning = [](const std::string&) {};
  Json records = Json::array();
  for (const std::string_view kind : op_kinds()) {
    const conform::OpSample sample = conform::sample_of(kind, 1);
    // If and Loop only decide: the kernels are their bodies'. A sequence op that copies is listed after
    // itself.
    // A Wildcard stays with the caller.
    const bool only_decides = kind == "If" || kind == "Loop" || kind == "onednn.Wildcard";
    const Placement found =
        only_decides ? Placement{} : Executor(sample.model, backends, quiet).placement(sample.inputs).back();
    const bool falls_back = !found.device.empty() && found.device != backends[0]->id();
    const std::size_t dot = kind.find('.');
    records.push_back({{"family", dot == std::string_view::npos ? "onnx" : kind.substr(0, dot)},
                       {"kind", kind.substr(dot + 1)},
                       {"status", found.device.empty() ? "structural"
                                  : falls_back         ? "host"
                                                       : "native"},
                       {"reason", falls_back ? Json(found.reason) : Json()}});
  }
  arguments.json ? print_json(records) : print_records(records);
}

}  // namespace anygpu::cli

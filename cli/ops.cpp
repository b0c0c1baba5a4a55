#include <array>

#include "arguments.hpp"
#include "conform/conform.hpp"
#include "records.hpp"

namespace anygpu::cli {

void ops_command(const Arguments& arguments) {
  using detail::conform::OpStatus;
  constexpr std::array status_names{"native", "structural", "host"};  // In the order of OpStatus::Status.
  Json records = Json::array();
  for (const OpStatus& op : detail::conform::op_statuses(arguments.session)) {
    records.push_back({{"family", op.family},
                       {"kind", op.kind},
                       {"status", status_names.at(op.status)},
                       {"reason", op.status == OpStatus::host ? Json(op.reason) : Json()}});
  }
  arguments.json ? print_json(records) : print_records(records);
}

}  // namespace anygpu::cli

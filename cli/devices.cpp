#include "arguments.hpp"
#include "report.hpp"
#include "terminal.hpp"

namespace anygpu::cli {

void devices_command(const Arguments& arguments) {
  const DeviceList list = Device::list();
  Json records = Json::array();
  for (const DeviceInfo& device : list.devices) {
    records.push_back({{"id", device.id},
                       {"name", device.name},
                       {"gpu", device.is_gpu},
                       {"family", device.family},
                       {"int64", device.has_int64},
                       {"float64", device.has_float64},
                       {"max_buffer_bytes", device.max_buffer_bytes},
                       {"max_group_size", device.max_group_size},
                       {"driver", device.driver}});
  }
  arguments.json ? print_json(records) : print_records(records);
  for (const std::string& problem : list.problems) print_message("note", problem);
}

}  // namespace anygpu::cli

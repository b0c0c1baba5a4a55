#include "devices.hpp"

#include <fmt/format.h>

#include "arguments.hpp"
#include "runtime/registry.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

/// Such as "float16 16x16x16, int8 16x16x32".
Json matrices_of(const detail::Capabilities& device, bool is_built) {
  if (!is_built && device.info.id.starts_with("vulkan")) return "not in this build (needs glslang 13)";
  std::vector<std::string> shapes;
  for (const auto& [type, shape] :
       {std::pair("float16", device.f16_matrices), {"int8", device.byte_matrices}}) {
    if (shape.rows > 0)
      shapes.push_back(fmt::format("{} {}x{}x{}", type, shape.rows, shape.columns, shape.depth));
  }
  return shapes.empty() ? Json() : Json(fmt::format("{}", fmt::join(shapes, ", ")));
}

}  // namespace

Json describe_devices() {
  const detail::DeviceSurvey survey = detail::survey_devices();
  Json records = Json::array();
  for (const detail::Capabilities& capabilities : survey.devices) {
    const DeviceInfo& device = capabilities.info;
    records.push_back({{"id", device.id},
                       {"name", device.name},
                       {"gpu", device.is_gpu},
                       {"family", device.family},
                       {"cores", capabilities.cores > 0 ? Json(capabilities.cores) : Json()},
                       {"int64", device.has_int64},
                       {"float64", device.has_float64},
                       {"float16", capabilities.has_f16_math},
                       {"matrix_cores", matrices_of(capabilities, survey.is_built_with_matrices)},
                       {"max_buffer_bytes", device.max_buffer_bytes},
                       {"max_group_size", device.max_group_size},
                       {"driver", device.driver}});
  }
  return {{"devices", records}, {"problems", survey.problems}};
}

void devices_command(const Arguments& arguments) {
  const Json found = describe_devices();
  arguments.json ? print_json(found["devices"]) : print_records(found["devices"]);
  for (const Json& problem : found["problems"]) print_message("note", cell_text(problem));
}

}  // namespace anygpu::cli

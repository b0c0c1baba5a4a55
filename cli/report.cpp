#include "report.hpp"

#include <fmt/format.h>

#include "terminal.hpp"

namespace anygpu::cli {

std::string cell_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_null()) return "-";
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_float()) return fmt::format("{:.5g}", value.get<double>());
  if (!value.is_array()) return value.dump();
  Row items;
  for (const Json& item : value) items.push_back(item.is_null() ? "?" : cell_text(item));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

void print_json(const Json& document) {
  fmt::print("{}\n", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_records(const Json& records) {
  if (records.empty()) return;
  std::vector<Row> rows(1);
  for (const auto& entry : records.front().items()) rows[0].push_back(entry.key());
  for (const Json& record : records) {
    Row& row = rows.emplace_back();
    for (const Json& value : record) row.push_back(cell_text(value));
  }
  print_table(std::move(rows));
}

}  // namespace anygpu::cli

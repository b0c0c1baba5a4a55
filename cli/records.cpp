#include "records.hpp"

#include <fmt/format.h>

#include <algorithm>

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

std::string records_text(const Json& records) {
  if (records.empty()) return {};
  Row keys;
  for (const Json& record : records) {
    for (const auto& entry : record.items()) {
      if (std::ranges::count(keys, entry.key()) == 0) keys.push_back(entry.key());
    }
  }
  std::vector<Row> rows{keys};
  for (const Json& record : records) {
    Row& row = rows.emplace_back();
    for (const std::string& key : keys) row.push_back(record.contains(key) ? cell_text(record[key]) : "-");
  }
  return table_text(std::move(rows));
}

void print_records(const Json& records) { fmt::print("{}", records_text(records)); }

}  // namespace anygpu::cli

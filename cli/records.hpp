#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace anygpu::cli {

using Json = nlohmann::ordered_json;

/// A value as a table shows it.
std::string cell_text(const Json& value);

void print_json(const Json& document);

/// A list of objects, as a table with a column for each key. Empty for an empty list.
std::string records_text(const Json& records);
void print_records(const Json& records);

}  // namespace anygpu::cli

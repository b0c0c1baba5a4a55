#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace anygpu::cli {

using Json = nlohmann::ordered_json;

void print_json(const Json& document);

/// A list of objects with the same keys, as a table under those keys. Prints nothing for an empty list.
void print_records(const Json& records);

}  // namespace anygpu::cli

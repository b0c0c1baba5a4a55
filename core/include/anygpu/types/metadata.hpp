#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace anygpu {

struct MetadataValue {
  std::variant<bool, std::int64_t, double, std::string, std::vector<MetadataValue>> value;
};

/// A model file's own keys and values.
using Metadata = std::map<std::string, MetadataValue>;

}  // namespace anygpu

#pragma once

#include <map>

#include "spy.hpp"

namespace spy {

/// What a device was opened with.
struct Enabled {
  bool int64, float64, dots, float_controls, statistics;
  std::map<uint32_t, uint32_t> queues_by_family;
};

Enabled enabled_on(VkDevice device);

}  // namespace spy

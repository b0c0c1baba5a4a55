#pragma once

#include <vector>

#include "api.hpp"

namespace anygpu::ort {

/// Groups the nodes that are claimed into as few partitions as can each run in one piece. `nodes` are all the
/// graph's, each after those that it reads.
std::vector<std::vector<const OrtNode*>> partitions_of(const std::vector<Ort::ConstNode>& nodes,
                                                       std::vector<bool> is_claimed);

}  // namespace anygpu::ort

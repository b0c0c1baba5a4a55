#pragma once

#include <vector>

#include "device/command.hpp"

namespace anygpu::detail {

/// The memory that launches have touched since the last barrier.
class Hazards {
 public:
  /// Whether a barrier must come before this launch. If so, it is taken to be there.
  bool needs_barrier(const Launch& launch, std::span<const BufferRange> ranges);

 private:
  struct Access {
    const Buffer* buffer;
    std::size_t begin;
    std::size_t end;
    bool writes;
  };

  std::vector<Access> open_;
};

}  // namespace anygpu::detail

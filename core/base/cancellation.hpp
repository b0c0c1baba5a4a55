#pragma once

#include <functional>

namespace anygpu::detail {

/// While it lives, `check_cancelled` on this thread asks `should_stop`, unless that is empty.
class CancellationScope {
 public:
  explicit CancellationScope(const std::function<bool()>& should_stop);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  const std::function<bool()>* outer_;
};

/// Throws CancelledError. Work that was submitted to a device still runs to its end.
void check_cancelled();

}  // namespace anygpu::detail

#pragma once

#include <atomic>

#include "base/fail.hpp"
#include "os/fork.hpp"

namespace anygpu::detail {

/// Which process has an API's drivers in use. They keep threads and handles that a forked child lacks.
class DriverUse {
 public:
  explicit constexpr DriverUse(const char* api) noexcept : api_(api) {}

  void begin() {
    require_usable();
    owner_ = os::fork_generation();
    ++users_;
  }
  void end() { --users_; }
  bool is_in_use() const noexcept { return users_ > 0; }

  void require_usable() const {
    if (users_ == 0 || owner_ == os::fork_generation()) return;
    fail<DeviceError>(
        "{} was in use before this process was made by fork, which its drivers do not survive; use the "
        "device only after the fork, or start the process afresh (in Python, with the start method "
        "\"spawn\")",
        api_);
  }

 private:
  const char* api_;
  std::atomic<unsigned> owner_ = 0;
  std::atomic<int> users_ = 0;
};

}  // namespace anygpu::detail

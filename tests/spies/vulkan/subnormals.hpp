#pragma once

#include <cfenv>

namespace spy {

/// Threads that start during its life inherit a mode that flushes subnormals. lavapipe starts those that
/// run shaders when a device is opened. Flushing in SPIR-V would instead add instructions to every sum.
class FlushingNewThreads {
 public:
  explicit FlushingNewThreads(bool flushes) {
    std::fegetenv(&saved_);
    if (!flushes) return;
    std::fenv_t flushing = saved_;
#if defined(__x86_64__)
    flushing.__mxcsr |= 1U << 15 | 1U << 6;  // Results, and operands.
#elif defined(__aarch64__)
    flushing.__fpcr |= 1U << 24;
#endif
    std::fesetenv(&flushing);
  }
  FlushingNewThreads(const FlushingNewThreads&) = delete;
  FlushingNewThreads& operator=(const FlushingNewThreads&) = delete;
  ~FlushingNewThreads() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

}  // namespace spy

#include "os/fork.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>

namespace anygpu::detail::os {
namespace {

std::atomic<unsigned> generation = 1;
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

unsigned fork_generation() { return generation.load(std::memory_order_relaxed); }

void skip_inherited_exit_handlers() noexcept {
#ifdef __GLIBC__  // Other C libraries do not tell a handler the exit status.
  on_exit(
      [](int status, void*) {
        static_cast<void>(std::fflush(nullptr));
        std::_Exit(status);
      },
      nullptr);
#endif
}

void call_after_fork(void (*action)()) noexcept { pthread_atfork(nullptr, nullptr, action); }

}  // namespace anygpu::detail::os

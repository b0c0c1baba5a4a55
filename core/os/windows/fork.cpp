// Windows has no fork.
#include "os/fork.hpp"

namespace anygpu::detail::os {

unsigned fork_generation() { return 1; }

void skip_inherited_exit_handlers() noexcept {}

void call_after_fork(void (*)()) noexcept {}

}  // namespace anygpu::detail::os

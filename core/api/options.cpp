#include "api/options.hpp"

#include <cstdio>

#include "base/fail.hpp"
#include "os/environment.hpp"

namespace anygpu::detail {
namespace {

void print_warning(const std::string& message) { os::write_to_stderr("anygpu: warning: " + message + '\n'); }

}  // namespace

SessionOptions checked_options(SessionOptions options) {
  if (options.precision != "f32" && options.precision != "f16" && options.precision != "f16-math")
    fail<InputError>("unknown precision '{}'; choose f32, f16 or f16-math", options.precision);
  if (options.max_loop_iterations < 0)
    fail<InputError>("max_loop_iterations must be 0 or more, not {}", options.max_loop_iterations);
  if (!options.on_warning) options.on_warning = print_warning;
  return options;
}

}  // namespace anygpu::detail

#pragma once

#include <array>

#include "api.hpp"
#include "device/command.hpp"

namespace anygpu::detail::opencl {

/// A kernel object with its arguments set, and its grid.
struct Dispatch {
  static constexpr cl_uint axes = std::tuple_size_v<decltype(Launch::groups)>;

  Owned<cl_kernel> kernel;
  std::array<std::size_t, axes> global{};
  std::array<std::size_t, axes> local{};

  void enqueue(cl_command_queue queue, cl_event* event = nullptr) const {
    check(cl().EnqueueNDRangeKernel(queue, kernel.get(), axes, nullptr, global.data(), local.data(), 0,
                                    nullptr, event),
          "launch a kernel");
  }
};

}  // namespace anygpu::detail::opencl

#include "anygpu/vulkan.hpp"

#include "api/access.hpp"
#include "api/executor.hpp"
#include "api/guard.hpp"
#include "runtime/self_test.hpp"
#include "vulkan/adoption.hpp"

namespace anygpu {

using detail::Access;

Device vulkan::adopt(const Handles& handles, const DeviceOptions& options) {
  const detail::BackendPtr backend = detail::vulkan::adopt(handles, options);
  if (options.self_test) self_test_once(backend, detail::KernelCache(options.cache_dir));
  return Access::device(backend);
}

Tensor vulkan::wrap(const Device& device, VkBuffer buffer, VkDeviceSize size, DataType type, Shape shape) {
  return wrapping(type, std::move(shape), detail::vulkan::wrap(*Access::backend(device), buffer, size));
}

void vulkan::enqueue(Session& session, const NamedTensors& inputs, const NamedTensors& outputs,
                     const Semaphores& semaphores) {
  detail::Executor& executor = Access::executor(session);
  detail::Backend& device = *executor.preferred();
  try {
    detail::guarding_memory([&] {
      executor.enqueue({inputs.begin(), inputs.end()}, outputs,
                       [&] { detail::vulkan::await(device, semaphores.wait); });
    });
  } catch (...) {
    detail::vulkan::signal(device, semaphores.signal);
    throw;
  }
  detail::vulkan::signal(device, semaphores.signal);
}

}  // namespace anygpu

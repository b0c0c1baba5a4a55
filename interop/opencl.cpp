#include "anygpu/opencl.hpp"

#include "api/access.hpp"
#include "api/executor.hpp"
#include "api/guard.hpp"
#include "opencl/adoption.hpp"
#include "runtime/self_test.hpp"

namespace anygpu {

using detail::Access;

Device opencl::adopt(cl_command_queue queue, const DeviceOptions& options) {
  const detail::BackendPtr backend = detail::opencl::adopt(queue, options);
  if (options.self_test) self_test_once(backend, detail::KernelCache(options.cache_dir));
  return Access::device(backend);
}

Tensor opencl::wrap(const Device& device, cl_mem buffer, DataType type, Shape shape) {
  const std::size_t bytes = detail::checked_bytes(type, shape);
  return wrapping(type, std::move(shape), detail::opencl::wrap(*Access::backend(device), buffer, bytes));
}

cl_event opencl::enqueue(Session& session, const NamedTensors& inputs, const NamedTensors& outputs,
                         const std::vector<cl_event>& wait) {
  detail::Executor& executor = Access::executor(session);
  detail::Backend& device = *executor.preferred();
  detail::guarding_memory([&] {
    executor.enqueue({inputs.begin(), inputs.end()}, outputs, [&] { detail::opencl::await(device, wait); });
  });
  return detail::opencl::mark(device);
}

}  // namespace anygpu

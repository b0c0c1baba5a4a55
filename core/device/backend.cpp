#include "device/backend.hpp"

namespace anygpu::detail {

void transfer(const BufferRange& from, const BufferRange& to, std::size_t bytes) {
  if (const std::byte* source = from.buffer->mapped())
    return to.buffer->write(to.offset, {source + from.offset, bytes});
  if (std::byte* target = to.buffer->mapped())
    return from.buffer->read(from.offset, {target + to.offset, bytes});
  std::vector<std::byte> staged(bytes);
  from.buffer->read(from.offset, staged);
  to.buffer->write(to.offset, staged);
}

}  // namespace anygpu::detail

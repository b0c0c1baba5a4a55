#include "device/backend.hpp"

#include "base/span.hpp"

namespace anygpu::detail {

Buffer::Buffer(BackendPtr backend, std::size_t size, Loan loan)
    : backend_(std::move(backend)), size_(size), loan_(loan) {
  if (SpanListener* listener = active_listener()) listener->note_allocated(id_, backend_->id(), size_);
}

Buffer::~Buffer() {
  if (SpanListener* listener = active_listener()) listener->note_freed(id_, backend_->id(), size_);
}

void Buffer::write(std::size_t offset, std::span<const std::byte> data) {
  const StreamPtr stream = backend_->open_stream();
  stream->upload(data, {this, offset});
  stream->wait();
}

void Buffer::read(std::size_t offset, std::span<std::byte> data) const {
  was_read_ = true;
  if (!data.empty()) copy_out(offset, data);
}

StreamPtr Backend::open_stream() { return std::make_shared<Stream>(); }

void Backend::run(Recording& recording) {
  const StreamPtr stream = open_stream();
  recording.submit(*stream);
  stream->wait();
}

void transfer(const BufferRange& from, const BufferRange& to, std::size_t bytes) {
  const Span span(from.buffer->backend()->id() == "host" ? Activity::upload : Activity::download);
  if (const std::byte* source = from.buffer->mapped())
    return to.buffer->write(to.offset, {source + from.offset, bytes});
  if (std::byte* target = to.buffer->mapped())
    return from.buffer->read(from.offset, {target + to.offset, bytes});
  if (from.buffer->backend() == to.buffer->backend()) {
    const StreamPtr stream = to.buffer->backend()->open_stream();
    stream->copy(from, to, bytes);
    return stream->wait();
  }
  std::vector<std::byte> staged(bytes);
  from.buffer->read(from.offset, staged);
  to.buffer->write(to.offset, staged);
}

}  // namespace anygpu::detail

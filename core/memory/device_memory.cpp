#include "memory/device_memory.hpp"

#include "base/span.hpp"
#include "memory/arena.hpp"
#include "memory/packing.hpp"

namespace anygpu::detail {
namespace {

std::string key_of(const Storage& storage) {
  std::string key = storage.constant->key.hex() + std::to_string(storage.bytes());
  for (const auto& [from, to] : storage.packing) key += from.key() + to.key();
  return storage.filters ? key + storage.filters->layout.key() : key;
}

}  // namespace

std::vector<DeviceMemory::Uploaded> DeviceMemory::upload(std::span<const Storage* const> constants) {
  std::erase_if(resident_, [](const auto& entry) { return entry.second.buffer.expired(); });
  std::map<std::string, const Storage*> missing;
  for (const Storage* storage : constants) {
    if (std::string key = key_of(*storage); !resident_.contains(key))
      missing.emplace(std::move(key), storage);
  }

  ArenaPlan plan;
  for (const auto& [key, storage] : missing) {
    const std::size_t bytes = padded_bytes(storage->bytes());
    if (plan.chunk_bytes.empty() ||
        plan.chunk_bytes.back() + bytes > backend_->capabilities().info.max_buffer_bytes)
      plan.chunk_bytes.push_back(0);
    plan.places.push_back({plan.chunk_bytes.size() - 1, plan.chunk_bytes.back()});
    plan.chunk_bytes.back() += bytes;
  }
  std::vector<BufferPtr> buffers;
  buffers.reserve(plan.chunk_bytes.size());
  for (const std::size_t bytes : plan.chunk_bytes) buffers.push_back(backend_->allocate(bytes));

  std::vector<std::byte> scratch;
  auto place = plan.places.begin();
  for (const auto& [key, storage] : missing) {
    const Span span(Activity::upload, "weights");
    buffers[place->chunk]->write(place->offset, contents_of(*storage, scratch));
    storage->constant->data.release_pages();
    resident_[key] = {buffers[place->chunk], place->offset};
    ++place;
  }

  std::vector<Uploaded> uploaded;
  for (const Storage* storage : constants) {
    const Resident& resident = resident_.at(key_of(*storage));
    uploaded.push_back({resident.buffer.lock(), resident.offset});
  }
  return uploaded;
}

Buffer& DeviceMemory::arena_chunk(std::size_t index, std::size_t bytes) {
  if (index >= arena_.size()) arena_.resize(index + 1);
  BufferPtr& chunk = arena_[index];
  if (!chunk || chunk->size() < bytes) {
    chunk = nullptr;  // The old and the new need not fit side by side.
    chunk = backend_->allocate(bytes);
  }
  return *chunk;
}

}  // namespace anygpu::detail

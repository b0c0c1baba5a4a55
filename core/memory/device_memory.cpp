#include "memory/device_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/span.hpp"
#include "base/watched_run.hpp"
#include "memory/arena.hpp"
#include "memory/packing.hpp"

namespace anygpu::detail {
namespace {

std::string key_of(const Storage& storage) {
  std::string key =
      fmt::format("{} {} {}", storage.constant->key.hex(), name_of(storage.form), storage.count);
  if (const WordPacking* words = storage.words.get()) {
    key += fmt::format("{} {} {} {} {}", words->matrix.key(), words->batch_axes, words->width,
                       words->panels.left_zero_point, words->panels.right_zero_point);
  }
  for (const auto& [from, to] : storage.packing) key += from.key() + to.key();
  return storage.filters ? key + storage.filters->layout.key() : key;
}

/// Uploads constants a few megabytes at a time, since each wait is a round trip to the device.
class WeightUploader {
 public:
  explicit WeightUploader(Backend& backend) : stream_(backend.open_stream()) {}

  void add(const Storage& storage, const BufferRange& to) {
    constexpr std::size_t batch_bytes = std::size_t{4} << 20;
    {
      const Span span(Activity::upload, "weights");
      Pending& pending = batch_.emplace_back(&storage);
      stream_->upload(contents_of(storage, pending.scratch), to);
      pending.source = storage.constant->data;
    }
    bytes_ += storage.bytes();
    if (bytes_ < batch_bytes) return;
    wait();
    check_cancelled();
  }

  void wait() {
    const Span span(Activity::upload, "weights");
    stream_->wait();
    for (const Pending& pending : batch_) pending.storage->constant->release();
    batch_.clear();
    bytes_ = 0;
  }

 private:
  struct Pending {
    const Storage* storage;
    std::vector<std::byte> scratch;
    SharedBytes source;  ///< Computing a later constant may release this one.
  };

  std::vector<Pending> batch_;
  std::size_t bytes_ = 0;
  StreamPtr stream_;  ///< Last, so that it is waited for before the batch is freed.
};

}  // namespace

std::vector<DeviceMemory::Uploaded> DeviceMemory::upload(std::span<const Storage* const> constants) {
  std::erase_if(resident_, [](const auto& entry) { return entry.second.buffer.expired(); });
  std::map<std::string, const Storage*> distinct;
  for (const Storage* storage : constants) {
    if (std::string key = key_of(*storage); !resident_.contains(key))
      distinct.emplace(std::move(key), storage);
  }
  // Packing takes scratch memory, so the largest go first, while the buffers are still untouched.
  std::vector<std::pair<std::string, const Storage*>> missing(distinct.begin(), distinct.end());
  std::ranges::stable_sort(missing, std::greater(), [](const auto& entry) { return entry.second->bytes(); });

  const Capabilities& capabilities = backend_->capabilities();
  // OpenCL kernels count elements from the start of a buffer in 31 bits, and a byte may hold four.
  constexpr std::uint64_t indexable_bytes = std::uint64_t{256} << 20;
  const std::uint64_t most_bytes =
      std::min({capabilities.info.max_buffer_bytes, capabilities.max_textured_bytes, indexable_bytes});
  ArenaPlan plan;
  for (const auto& [key, storage] : missing) {
    const std::size_t bytes = padded_bytes(storage->bytes());
    if (plan.chunk_bytes.empty() || plan.chunk_bytes.back() + bytes > most_bytes)
      plan.chunk_bytes.push_back(0);
    plan.places.push_back({plan.chunk_bytes.size() - 1, plan.chunk_bytes.back()});
    plan.chunk_bytes.back() += bytes;
    uploaded_bytes_ += bytes;
  }
  std::vector<BufferPtr> buffers;
  buffers.reserve(plan.chunk_bytes.size());
  for (const std::size_t bytes : plan.chunk_bytes) buffers.push_back(backend_->allocate(bytes));

  if (!missing.empty()) {
    WeightUploader uploader(*backend_);
    for (auto place = plan.places.begin(); const auto& [key, storage] : missing) {
      uploader.add(*storage, {buffers[place->chunk].get(), place->offset});
      resident_[key] = {buffers[place->chunk], place->offset};
      ++place;
    }
    uploader.wait();
  }

  std::vector<Uploaded> uploaded;
  for (const Storage* storage : constants) {
    const Resident& resident = resident_.at(key_of(*storage));
    uploaded.push_back({resident.buffer.lock(), resident.offset});
  }
  return uploaded;
}

std::size_t DeviceMemory::weight_bytes() const {
  std::set<BufferPtr> counted{nullptr};
  std::size_t bytes = 0;
  for (const auto& [key, resident] : resident_) {
    const auto [buffer, is_new] = counted.insert(resident.buffer.lock());
    if (is_new) bytes += (*buffer)->size();
  }
  return bytes;
}

std::size_t DeviceMemory::arena_bytes() const {
  std::size_t bytes = 0;
  for (const BufferPtr& chunk : arena_) bytes += chunk ? chunk->size() : 0;
  return bytes;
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

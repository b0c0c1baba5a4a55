#include "host/host_backend.hpp"

#include <hwy/base.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "base/fail.hpp"
#include "device/family.hpp"
#include "host/primitives.hpp"
#include "host/simd.hpp"

namespace anygpu::detail {
namespace {

class HostBuffer final : public Buffer {
 public:
  HostBuffer(BackendPtr backend, std::span<std::byte> memory, std::shared_ptr<const void> owner, Loan loan)
      : Buffer(std::move(backend), memory.size(), loan), data_(memory.data()), owner_(std::move(owner)) {}

  std::byte* mapped() const override { return data_; }
  void write(std::size_t offset, std::span<const std::byte> data) override {
    std::copy_n(data.data(), data.size(), mapped() + offset);
  }

  Buffer* alias_on(Backend& device) override {
    if (!is_borrowed() || reinterpret_cast<std::uintptr_t>(data_) % least_page != 0 ||
        size() % least_page != 0)
      return nullptr;
    const std::scoped_lock lock(mutex_);
    const BackendPtr key = device.shared_from_this();
    if (!aliases_.contains(key)) aliases_[key] = device.import_pages({data_, size()}, loan());
    return aliases_[key].get();
  }

 private:
  void copy_out(std::size_t offset, std::span<std::byte> data) const override {
    std::copy_n(mapped() + offset, data.size(), data.data());
  }

  std::byte* data_;
  std::shared_ptr<const void> owner_;
  std::map<BackendPtr, BufferPtr> aliases_;  ///< After the owner, so that they go before the memory.
  std::mutex mutex_;
};

class HostRecording final : public Recording {
 public:
  HostRecording(ThreadPool& pool, std::span<const Command> commands) : pool_(pool) {
    for (const auto& [work, ranges, label] : commands) {
      const auto& instruction = std::get<Instruction>(*work);
      std::vector<host::Array> arrays;
      arrays.reserve(ranges.size());
      for (const auto& [buffer, offset] : ranges)
        arrays.push_back({buffer->mapped() + offset, instruction.forms[arrays.size()]});
      jobs_.push_back(host::job_for(instruction, arrays));
    }
  }

  void submit(Stream&) override {
    for (const host::Job& job : jobs_) pool_.run(job.items, job.run);
  }

 private:
  ThreadPool& pool_;
  std::vector<host::Job> jobs_;
};

class HostBackend final : public Backend {
 public:
  explicit HostBackend(int threads) : pool_(threads) {}

  const Capabilities& capabilities() const override { return capabilities_; }
  BufferPtr allocate(std::size_t bytes) override {
    // For aligned requests glibc maps fresh pages every time, where it would reuse them for plain ones.
    constexpr std::size_t cache_line = 64;
    std::size_t room = bytes + cache_line;
    void* data = std::malloc(room);
    if (!data) fail<DeviceError>("the host could not allocate {} bytes: it is out of memory", bytes);
    std::shared_ptr<void> owner(data, std::free);
    std::align(cache_line, bytes, data, room);
    return std::make_shared<HostBuffer>(shared_from_this(), std::span(static_cast<std::byte*>(data), bytes),
                                        std::move(owner), Loan::none);
  }
  RecordingPtr prepare(std::span<const Command> commands) override {
    return std::make_unique<HostRecording>(pool_, commands);
  }

 private:
  ThreadPool pool_;
  Capabilities capabilities_{
      .info = {.id = "host",
               .name = fmt::format("CPU with {}", host::simd().name),
               .driver = "built in",
               .has_int64 = true,
               .has_float64 = true,
               .max_buffer_bytes = std::uint64_t{1} << 40,
               .max_group_size = 1,
               .family = family_name(Processor::cpu)},
      .processor = Processor::cpu,
      .takes_primitives = true,
      .has_pointers = true,
      .vector_lanes = host::simd().lanes,
      .vector_registers = host::simd().lanes == 16 ? 32 : 16,
      .max_bindings = std::numeric_limits<int>::max(),
  };
};

}  // namespace

BackendPtr open_host(int threads) { return std::make_shared<HostBackend>(threads); }

BufferPtr borrow_memory(BackendPtr host, std::span<std::byte> memory, std::shared_ptr<const void> owner,
                        Loan loan) {
  return std::make_shared<HostBuffer>(std::move(host), memory, std::move(owner), loan);
}

bool has_slack(const Buffer& buffer, std::size_t bytes) {
  // Reading on within the last page cannot fault, and those lanes are never used. A sanitizer would object.
  const std::uintptr_t last = reinterpret_cast<std::uintptr_t>(buffer.mapped()) + bytes - 1;
  return buffer.size() >= bytes + read_slack ||
         (!HWY_IS_ASAN && !HWY_IS_TSAN && last % least_page + read_slack < least_page);
}

}  // namespace anygpu::detail

#include "host/host_backend.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "device/family.hpp"
#include "host/primitives.hpp"
#include "host/simd.hpp"

namespace anygpu::detail {
namespace {

class HostBuffer final : public Buffer {
 public:
  HostBuffer(BackendPtr backend, std::size_t size)
      : Buffer(std::move(backend), size),
        data_(static_cast<std::byte*>(std::aligned_alloc(64, round_up(static_cast<Index>(size), 64))),
              std::free) {
    if (!data_) fail<DeviceError>("the host could not allocate {} bytes: it is out of memory", size);
  }

  std::byte* mapped() const override { return data_.get(); }
  void write(std::size_t offset, std::span<const std::byte> data) override {
    std::ranges::copy(data, mapped() + offset);
  }

 private:
  void copy_out(std::size_t offset, std::span<std::byte> data) const override {
    std::copy_n(mapped() + offset, data.size(), data.data());
  }

  std::unique_ptr<std::byte, void (*)(void*)> data_;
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
    return std::make_shared<HostBuffer>(shared_from_this(), bytes);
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

}  // namespace anygpu::detail

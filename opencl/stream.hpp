#pragma once

#include <atomic>
#include <deque>

#include "api.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::opencl {

/// An in-order queue: its own, or the app's. Events are its fences, since only they report a command that
/// failed.
class OpenClStream final : public Stream {
 public:
  OpenClStream(Owned<cl_command_queue> queue, std::size_t most_in_flight)
      : queue_(std::move(queue)), most_in_flight_(most_in_flight) {}
  ~OpenClStream() override;

  /// Never reused, unlike the handle of its queue.
  std::uint64_t id() const { return id_; }
  /// For enqueuing a command, which `wait` will then wait for.
  cl_command_queue queue();
  /// Comes before each recording's launches, and keeps the host from running too far ahead.
  void begin_submission();

  void upload(std::span<const std::byte> data, const BufferRange& to) override;
  void prefetch(Buffer& buffer) override;
  void copy(const BufferRange& from, const BufferRange& to, std::size_t bytes) override;
  void show_to_device(Buffer& alias, std::size_t bytes) override;
  void show_to_host(Buffer& alias, std::size_t bytes) override;
  void wait() override;

  void run_ahead() override { runs_ahead_ = true; }
  bool runs_ahead() const { return runs_ahead_; }
  void flush() override;
  bool is_done() override;

 private:
  void add_fence();

  static inline std::atomic<std::uint64_t> serial = 0;

  std::uint64_t id_ = ++serial;
  Owned<cl_command_queue> queue_;
  std::size_t most_in_flight_;
  std::deque<Owned<cl_event>> fences_;  ///< The oldest first.
  bool has_work_ = false;
  bool has_launches_ = false;
  bool runs_ahead_ = false;
  bool is_flushed_ = false;  ///< The last fence follows all the work.
};

inline OpenClStream& own(Stream& stream) { return static_cast<OpenClStream&>(stream); }

}  // namespace anygpu::detail::opencl

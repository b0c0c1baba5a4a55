#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <span>

#include "anygpu/error.hpp"
#include "device/capabilities.hpp"
#include "device/command.hpp"

namespace anygpu::detail {

class Backend;

/// The driver could not build a kernel, or not for its work-group size. A simpler variant may do.
class CompileError : public DeviceError {
 public:
  CompileError(std::string device, const std::string& message)
      : DeviceError(message), device(std::move(device)) {}

  std::string device;
};

/// A base for types that own a driver's or the system's resources.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  virtual ~Pinned() = default;
};

/// What the library may do with memory that is the caller's, who may change it after a run.
enum class Loan : std::uint8_t { none, read_only, writable };

class Buffer : public Pinned, public std::enable_shared_from_this<Buffer> {
 public:
  Buffer(std::shared_ptr<Backend> backend, std::size_t size, Loan loan = Loan::none);
  ~Buffer() override;

  const std::shared_ptr<Backend>& backend() const { return backend_; }
  std::size_t size() const { return size_; }
  /// Never reused, unlike an address.
  std::uint64_t id() const { return id_; }

  /// The memory itself, if the host may use it in place whenever no submitted work does.
  virtual std::byte* mapped() const { return nullptr; }

  Loan loan() const { return loan_; }
  /// Then it may have no slack.
  bool is_borrowed() const { return loan_ != Loan::none; }
  /// The driver's name for a buffer that is the caller's. Several Buffers may stand for one.
  virtual const void* callers_handle() const { return nullptr; }
  /// The same memory as a buffer of another device, if that can work in it. It lasts as long as this one.
  virtual Buffer* alias_on(Backend& /*device*/) { return nullptr; }

  /// Both return when done. No submitted work may be using the range.
  virtual void write(std::size_t offset, std::span<const std::byte> data);
  void read(std::size_t offset, std::span<std::byte> data) const;

  /// Whether it has been read since the last such call.
  bool take_was_read() { return was_read_.exchange(false); }

 private:
  virtual void copy_out(std::size_t offset, std::span<std::byte> data) const = 0;

  static inline std::atomic<std::uint64_t> serial = 0;

  std::shared_ptr<Backend> backend_;
  std::size_t size_;
  Loan loan_;
  std::uint64_t id_ = ++serial;
  mutable std::atomic<bool> was_read_ = false;
};

using BufferPtr = std::shared_ptr<Buffer>;

/// One thread's line of work on a device. What it is given happens in order, and `wait` waits for nothing
/// else. These bodies suit a device that works at once.
class Stream : public Pinned {
 public:
  /// `data` must last until `wait` returns, and no unfinished work may be using the range.
  virtual void upload(std::span<const std::byte> data, const BufferRange& to) {
    to.buffer->write(to.offset, data);
  }
  /// Brings a buffer's contents to the host, so that reading it after `wait` needs no trip to the device.
  /// They stay there until it is next written.
  virtual void prefetch(Buffer& /*buffer*/) {}
  /// Between two buffers of its device.
  virtual void copy(const BufferRange& from, const BufferRange& to, std::size_t bytes) {
    to.buffer->write(to.offset, {from.buffer->mapped() + from.offset, bytes});
  }
  /// For a result of `Backend::import_pages`: shows the device what the host wrote in its first bytes.
  virtual void show_to_device(Buffer& /*alias*/, std::size_t /*bytes*/) {}
  virtual void show_to_host(Buffer& /*alias*/, std::size_t /*bytes*/) {}
  virtual void wait() {}

  /// Until the next `wait`, lets any number of submissions be in flight, so that none blocks the host.
  virtual void run_ahead() {}
  /// Hands the device all that it has been given.
  virtual void flush() {}
  /// Whether all that was flushed has ended.
  virtual bool is_done() { return true; }
};

/// Dropping it waits for its work, so an exception cannot free memory that the device is still using.
using StreamPtr = std::shared_ptr<Stream>;

/// When each command of one submission ran.
struct Timings {
  /// In nanoseconds from about when it was submitted.
  struct Interval {
    std::int64_t start;
    std::int64_t end;
  };

  std::vector<Interval> intervals;
  bool from_device = false;  ///< Otherwise the host's clock was read around a fence.
};

/// What the driver's compiler says of a kernel, under the driver's own names.
using Statistics = std::map<std::string, double>;

/// Commands made ready to run any number of times. It owns none of their buffers, nor its device.
class Recording : public Pinned {
 public:
  /// Adds the commands to a stream of its device, as one submission. Its last one must have finished, unless
  /// the device is adopted.
  virtual void submit(Stream& stream) = 0;
  /// Of the last submission, once it has finished. Only `prepare_timed` gives a recording that has them.
  virtual Timings timings() const { return {}; }
  /// May compile the kernel again. The command's work must still exist.
  virtual Statistics statistics(std::size_t /*command*/) const { return {}; }
};

using RecordingPtr = std::shared_ptr<Recording>;

/// A device. It knows nothing of ops. Threads may share one, and driver failures throw DeviceError.
class Backend : public Pinned, public std::enable_shared_from_this<Backend> {
 public:
  virtual const Capabilities& capabilities() const = 0;
  virtual BufferPtr allocate(std::size_t bytes) = 0;
  /// A buffer in whole pages of the host's memory. Null unless the device shares that memory.
  virtual BufferPtr import_pages(std::span<std::byte> /*pages*/, Loan /*loan*/) { return nullptr; }
  /// Compiles the kernels that are new to this device, several at a time, or throws CompileError.
  virtual void compile(std::span<const Launch* const> /*launches*/) {}
  /// Compiles what is still new in the same way.
  virtual RecordingPtr prepare(std::span<const Command> commands) = 0;
  /// The same for a profile. Unless a device overrides it, each command is fenced and timed by the host.
  virtual RecordingPtr prepare_timed(std::span<const Command> commands);
  virtual StreamPtr open_stream();

  /// Submits a recording and waits for it.
  void run(Recording& recording);

  const std::string& id() const { return capabilities().info.id; }
};

using BackendPtr = std::shared_ptr<Backend>;

/// Copies between buffers of any two devices.
void transfer(const BufferRange& from, const BufferRange& to, std::size_t bytes);

}  // namespace anygpu::detail

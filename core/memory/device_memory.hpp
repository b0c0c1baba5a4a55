#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "device/backend.hpp"

namespace anygpu::detail {

/// The memory that all the programs of one session share on one device.
class DeviceMemory {
 public:
  struct Uploaded {
    BufferPtr buffer;
    std::size_t offset = 0;
  };

  explicit DeviceMemory(BackendPtr backend) : backend_(std::move(backend)) {}

  Backend& backend() const { return *backend_; }

  /// Packs and uploads the constants that are not on the device yet, into as few buffers as will hold them.
  /// A buffer lives as long as someone holds a result that points into it.
  std::vector<Uploaded> upload(std::span<const Storage* const> constants);

  /// The sum of all the uploads so far.
  std::size_t uploaded_bytes() const { return uploaded_bytes_; }

  /// What is on the device now.
  std::size_t weight_bytes() const;
  std::size_t arena_bytes() const;

  void release_arena() { arena_.clear(); }
  /// An arena's chunk, which is replaced by a larger one when a program needs more.
  Buffer& arena_chunk(std::size_t index, std::size_t bytes);

 private:
  struct Resident {
    std::weak_ptr<Buffer> buffer;
    std::size_t offset = 0;
  };

  BackendPtr backend_;
  std::map<std::string, Resident> resident_;
  std::vector<BufferPtr> arena_;
  std::size_t uploaded_bytes_ = 0;
};

}  // namespace anygpu::detail

#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "device/backend.hpp"

namespace anygpu::detail {

/// How many of a stream's submissions a device may hold before the stream waits for the oldest. A cancelled
/// run must sit them out, and on a CPU each takes long.
inline std::size_t most_submissions_in_flight(const Capabilities& capabilities) {
  return capabilities.processor == Processor::cpu ? 2 : 8;
}

/// Keeps a device's idle streams, since their queues, fences and staging memory are slow to make.
class StreamPool {
 public:
  using Make = std::function<std::unique_ptr<Stream>()>;

  explicit StreamPool(Make make) : make_(std::move(make)) {}

  /// The pool must outlive the result.
  StreamPtr lend();

 private:
  void take_back(std::unique_ptr<Stream> stream) noexcept;

  Make make_;
  std::vector<std::unique_ptr<Stream>> idle_;
  std::mutex mutex_;
};

}  // namespace anygpu::detail

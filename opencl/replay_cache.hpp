#pragma once

#include <map>
#include <mutex>

#include "replay.hpp"

namespace anygpu::detail::opencl {

class OpenClStream;
class ReplaySource;

/// The replays of one recording: one for each stream that it comes back to.
class ReplayCache {
 public:
  /// Returns false if the caller must enqueue the dispatches itself. That is so the first time on a stream,
  /// since many recordings run only once.
  bool enqueue(Dispatches dispatches, OpenClStream& stream, ReplaySource& source);

  /// For when one of the buffers is released, whose memory a replay would keep.
  void clear();

 private:
  struct Entry {
    bool was_recorded = false;
    std::unique_ptr<Replay> replay;  ///< Null if that failed.
  };

  std::map<std::uint64_t, Entry> entries_;  ///< By the ids of the streams.
  std::mutex mutex_;
};

}  // namespace anygpu::detail::opencl

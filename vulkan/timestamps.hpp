#pragma once

#include "context.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::vulkan {

/// How many bits of the queue's timestamps count. 0 if it has none.
std::uint32_t timestamp_bits(const Context& context);

/// A timestamp before and after each launch of one command list.
class Timestamps {
 public:
  /// Records the reset of its queries, so it comes before the launches.
  Timestamps(const Context& context, const CommandList& commands, std::size_t launches);

  /// Records the next timestamp, which is taken when all earlier commands are done.
  void write(const CommandList& commands);
  Timings read() const;

 private:
  const Context& context_;
  vk::raii::QueryPool pool_;
  std::uint32_t written_ = 0;
};

}  // namespace anygpu::detail::vulkan

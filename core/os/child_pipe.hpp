#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "anygpu/export.hpp"

// What each system supplies to ChildProcess.
namespace anygpu::detail::os {

using SendLine = std::function<void(const std::string& line)>;

/// What a child does. It learns all that it needs from the request, because it may not be a copy of its
/// parent.
struct ChildWork {
  std::string_view name;
  void (*run)(const std::string& request, const SendLine& send);
};

/// The parent's end. Destroying it stops the child.
class ChildPipe {
 public:
  virtual ~ChildPipe() = default;

  /// Some bytes, none if the child has closed its end, and no value if the time ran out.
  virtual std::optional<std::string> receive(std::chrono::milliseconds patience) = 0;
  /// How a child that has closed its end died, such as "crashed: Segmentation fault".
  virtual std::string cause_of_end() = 0;
};

/// Throws std::system_error.
ANYGPU_API std::unique_ptr<ChildPipe> start_child(const ChildWork& work, const std::string& request);

/// Windows cannot fork, so a child there is the same program, started again. `main` calls this first, with
/// all the work that it may hand to children. It does not return in a child.
ANYGPU_API void serve_if_child(std::span<const std::string> arguments, std::span<const ChildWork> works);

/// The child's side. Returns its exit status.
int serve(const ChildWork& work, const std::string& request,
          const std::function<void(std::string_view bytes)>& write);

}  // namespace anygpu::detail::os

#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "anygpu/export.hpp"
#include "os/child_pipe.hpp"

namespace anygpu::detail::os {

/// A child process that sends lines to its parent, so that a driver's crash or hang ends only the child.
/// The parent must not have opened a driver, since their threads do not survive a fork.
class ANYGPU_API ChildProcess {
 public:
  /// If the work throws, that is the child's fate.
  ChildProcess(const ChildWork& work, const std::string& request) : pipe_(start_child(work, request)) {}

  /// Empty if the child ended or took longer than `patience`. It is then stopped, and `fate` says what
  /// happened.
  std::optional<std::string> next_line(std::chrono::duration<double> patience);
  const std::string& fate() const { return fate_; }

 private:
  std::optional<std::string> end_with(std::string fate);

  std::unique_ptr<ChildPipe> pipe_;
  std::string received_;
  std::string fate_;
};

}  // namespace anygpu::detail::os

#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace anygpu::detail::os {

/// A child process that sends lines to its parent, so that a driver's crash or hang ends only the child.
/// The parent must not have opened a driver, since their threads do not survive a fork.
class ChildProcess {
 public:
  using Send = std::function<void(const std::string& line)>;

  /// `work` runs in the child. If it throws, that is the child's fate.
  explicit ChildProcess(const std::function<void(const Send&)>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { stop(); }

  /// Empty if the child ended or took longer than `patience`. It is then stopped, and `fate` says what
  /// happened.
  std::optional<std::string> next_line(std::chrono::duration<double> patience);
  const std::string& fate() const { return fate_; }

 private:
  /// Returns the wait status.
  int stop();

  int child_ = -1;
  int pipe_ = -1;
  std::string received_;
  std::string fate_;
};

}  // namespace anygpu::detail::os

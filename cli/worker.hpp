#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace anygpu::cli {

/// A child process that sends lines to its parent, so that a driver's crash or hang ends only the child.
/// The parent must not have opened a driver, since their threads do not survive a fork.
class Worker {
 public:
  using Send = std::function<void(const std::string& line)>;

  explicit Worker(const std::function<void(const Send&)>& work);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  /// Empty if the child ended or took longer than `patience`. It is then stopped, and `fate` says what
  /// happened.
  std::optional<std::string> next_line(std::chrono::duration<double> patience);
  const std::string& fate() const { return fate_; }

 private:
  /// Returns the wait status.
  int stop();

  pid_t child_ = -1;
  int pipe_ = -1;
  std::string received_;
  std::string fate_;
};

}  // namespace anygpu::cli

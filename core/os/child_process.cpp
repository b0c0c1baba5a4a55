#include "os/child_process.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

namespace anygpu::detail::os {
namespace {

/// Starts the line that tells of an exception in the child.
constexpr char failure_mark = '\x15';

[[noreturn]] void serve(int pipe, const std::function<void(const ChildProcess::Send&)>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a driver prints must not mix with the report.
  try {
    work([&](const std::string& line) { dprintf(pipe, "%s\n", line.c_str()); });
    _exit(0);
  } catch (const std::exception& error) {
    dprintf(pipe, "%c%s\n", failure_mark, error.what());
    _exit(1);
  }
}

}  // namespace

ChildProcess::ChildProcess(const std::function<void(const Send&)>& work) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  if (pipe(ends.data()) == 0) child_ = fork();
  if (child_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a child process");
  close(ends[child_ == 0 ? 0 : 1]);
  if (child_ == 0) serve(ends[1], work);
  pipe_ = ends[0];
}

int ChildProcess::stop() {
  int status = 0;
  if (child_ < 0) return status;
  kill(child_, SIGKILL);
  waitpid(std::exchange(child_, -1), &status, 0);
  close(pipe_);
  return status;
}

std::optional<std::string> ChildProcess::next_line(std::chrono::duration<double> patience) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + patience;
  while (received_.find('\n') == std::string::npos) {
    pollfd waiting{pipe_, POLLIN, 0};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0 || poll(&waiting, 1, static_cast<int>(left)) == 0) {
      stop();
      fate_ = fmt::format("timed out after {:g} s", patience.count());
      return std::nullopt;
    }
    std::array<char, 4096> bytes{};
    const ssize_t count = read(pipe_, bytes.data(), bytes.size());
    if (count <= 0) {
      const int status = stop();
      fate_ = WIFSIGNALED(status) ? fmt::format("crashed: {}", strsignal(WTERMSIG(status)))
                                  : fmt::format("exited with status {}", WEXITSTATUS(status));
      return std::nullopt;
    }
    received_.append(bytes.data(), count);
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  if (!line.starts_with(failure_mark)) return line;
  stop();
  fate_ = "failed: " + line.substr(1);
  return std::nullopt;
}

}  // namespace anygpu::detail::os

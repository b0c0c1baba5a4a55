#include "os/child_pipe.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

namespace anygpu::detail::os {
namespace {

class ForkedChild final : public ChildPipe {
 public:
  ForkedChild(pid_t child, int pipe) : child_(child), pipe_(pipe) {}
  ~ForkedChild() override {
    stop();
    close(pipe_);
  }

  std::optional<std::string> receive(std::chrono::milliseconds patience) override {
    pollfd waiting{pipe_, POLLIN, 0};
    if (poll(&waiting, 1, static_cast<int>(patience.count())) == 0) return std::nullopt;
    std::array<char, 4096> bytes{};
    return std::string(bytes.data(), std::max<ssize_t>(read(pipe_, bytes.data(), bytes.size()), 0));
  }

  std::string cause_of_end() override {
    const int status = stop();
    return WIFSIGNALED(status) ? fmt::format("crashed: {}", strsignal(WTERMSIG(status)))
                               : fmt::format("exited with status {}", WEXITSTATUS(status));
  }

 private:
  /// Returns the wait status.
  int stop() {
    int status = 0;
    if (child_ < 0) return status;
    kill(child_, SIGKILL);
    waitpid(std::exchange(child_, -1), &status, 0);
    return status;
  }

  pid_t child_;
  int pipe_;
};

}  // namespace

std::unique_ptr<ChildPipe> start_child(const ChildWork& work, const std::string& request) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a child process");
  close(ends[child == 0 ? 0 : 1]);
  if (child > 0) return std::make_unique<ForkedChild>(child, ends[0]);

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a driver prints must not mix with the report.
  _exit(serve(work, request, [&](std::string_view bytes) {
    dprintf(ends[1], "%.*s", static_cast<int>(bytes.size()), bytes.data());
  }));
}

void serve_if_child(std::span<const std::string>, std::span<const ChildWork>) {}

}  // namespace anygpu::detail::os

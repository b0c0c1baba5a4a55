#include "os/child_process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace anygpu::detail::os {
namespace {

/// Starts the line that tells of an exception in the child.
constexpr char failure_mark = '\x15';

}  // namespace

int serve(const ChildWork& work, const std::string& request,
          const std::function<void(std::string_view)>& write) {
  try {
    work.run(request, [&](const std::string& line) { write(line + '\n'); });
    return 0;
  } catch (const std::exception& error) {
    // The parent reads one line, and a compiler's log has many.
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    write(fmt::format("{}{}\n", failure_mark, message));
    return 1;
  }
}

std::optional<std::string> ChildProcess::end_with(std::string fate) {
  fate_ = std::move(fate);
  pipe_.reset();
  return std::nullopt;
}

std::optional<std::string> ChildProcess::next_line(std::chrono::duration<double> patience) {
  using Clock = std::chrono::steady_clock;
  if (!pipe_) return std::nullopt;
  const auto deadline = Clock::now() + patience;
  while (received_.find('\n') == std::string::npos) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const std::optional<std::string> bytes = left.count() > 0 ? pipe_->receive(left) : std::nullopt;
    if (!bytes) return end_with(fmt::format("timed out after {:g} s", patience.count()));
    if (bytes->empty()) return end_with(pipe_->cause_of_end());
    received_ += *bytes;
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  if (line.starts_with(failure_mark)) return end_with("failed: " + line.substr(1));
  return line;
}

}  // namespace anygpu::detail::os

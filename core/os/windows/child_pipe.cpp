#include "os/child_pipe.hpp"

#include <fmt/format.h>
#include <io.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "os/windows/win32.hpp"

namespace anygpu::detail::os {
namespace {

/// A child's arguments are this and the name of its work. Its request comes on standard input.
constexpr std::string_view child_flag = "--child-process";

void require(BOOL succeeded) {
  if (!succeeded) throw std::system_error(last_error(), "cannot start a child process");
}

struct Pipe {
  explicit Pipe(std::size_t bytes) {
    std::array<HANDLE, 2> ends{};
    require(CreatePipe(ends.data(), &ends[1], nullptr, static_cast<DWORD>(bytes)));
    reading.reset(ends[0]);
    writing.reset(ends[1]);
  }

  Handle reading;
  Handle writing;
};

HANDLE inheritable(const Handle& handle) {
  require(SetHandleInformation(handle.get(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
  return handle.get();
}

void write_all(HANDLE pipe, std::string_view bytes) {
  DWORD written = 0;
  WriteFile(pipe, bytes.data(), static_cast<DWORD>(bytes.size()), &written, nullptr);
}

/// Empty once the other end is closed.
std::string read_some(HANDLE pipe) {
  std::array<char, 4096> bytes{};
  DWORD count = 0;
  ReadFile(pipe, bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr);
  return {bytes.data(), count};
}

std::wstring own_program() {
  constexpr DWORD longest_path = 32'768;
  std::wstring path(longest_path, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), longest_path));
  return path;
}

class StartedChild final : public ChildPipe {
 public:
  StartedChild(const ChildWork& work, const std::string& request)
      : job_(checked(CreateJobObjectW(nullptr, nullptr))) {
    // So that the child also ends if its parent is killed.
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    require(SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits));

    Pipe requests(request.size() + 1);
    Pipe replies(1 << 16);
    STARTUPINFOW startup{.cb = sizeof startup,
                         .dwFlags = STARTF_USESTDHANDLES,
                         .hStdInput = inheritable(requests.reading),
                         .hStdOutput = inheritable(replies.writing),
                         .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    std::wstring line = utf16_of(fmt::format("anygpu {} {}", child_flag, work.name));
    PROCESS_INFORMATION started{};
    require(CreateProcessW(own_program().c_str(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr,
                           &startup, &started));
    CloseHandle(started.hThread);
    process_.reset(started.hProcess);
    AssignProcessToJobObject(job_.get(), process_.get());
    replies_ = std::move(replies.reading);
    requests.reading.reset();
    write_all(requests.writing.get(), request);
  }

  ~StartedChild() override {
    TerminateProcess(process_.get(), 1);
    WaitForSingleObject(process_.get(), most_ms_to_end);
  }

  /// Nothing can wait on an unnamed pipe for a limited time, so this polls.
  std::optional<std::string> receive(std::chrono::milliseconds patience) override {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (DWORD ready = 0; PeekNamedPipe(replies_.get(), nullptr, 0, nullptr, &ready, nullptr) && ready == 0;
         Sleep(1)) {
      if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    }
    return read_some(replies_.get());
  }

  std::string cause_of_end() override {
    DWORD status = 0;
    WaitForSingleObject(process_.get(), most_ms_to_end);
    GetExitCodeProcess(process_.get(), &status);
    const bool is_exception = status >= 0x80000000;
    return is_exception ? fmt::format("crashed: exception {:#x}", status)
                        : fmt::format("exited with status {}", status);
  }

 private:
  /// A process that is stuck in a driver may outlast its end.
  static constexpr DWORD most_ms_to_end = 10'000;

  Handle job_;
  Handle process_;
  Handle replies_;
};

/// Ends at once, with no dialog or debugger to wait for.
LONG WINAPI end_on_crash(EXCEPTION_POINTERS* crash) {
  TerminateProcess(GetCurrentProcess(), crash->ExceptionRecord->ExceptionCode);
  return EXCEPTION_EXECUTE_HANDLER;
}

}  // namespace

std::unique_ptr<ChildPipe> start_child(const ChildWork& work, const std::string& request) {
  return std::make_unique<StartedChild>(work, request);
}

void serve_if_child(std::span<const std::string> arguments, std::span<const ChildWork> works) {
  if (arguments.size() != 3 || arguments[1] != child_flag) return;
  const auto work = std::ranges::find(works, arguments[2], &ChildWork::name);
  if (work == works.end()) return;
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetUnhandledExceptionFilter(end_on_crash);

  std::string request;
  for (std::string bytes; !(bytes = read_some(GetStdHandle(STD_INPUT_HANDLE))).empty();) request += bytes;
  // What a driver prints must not mix with the replies.
  HANDLE replies = nullptr;
  void* const self = GetCurrentProcess();
  require(DuplicateHandle(self, GetStdHandle(STD_OUTPUT_HANDLE), self, &replies, 0, FALSE,
                          DUPLICATE_SAME_ACCESS));
  _dup2(_fileno(stderr), _fileno(stdout));
  SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
  TerminateProcess(self, serve(*work, request, [&](std::string_view bytes) { write_all(replies, bytes); }));
}

}  // namespace anygpu::detail::os

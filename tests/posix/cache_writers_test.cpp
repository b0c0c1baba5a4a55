#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "../support.hpp"
#include "device/kernel_cache.hpp"

namespace anygpu::detail {
namespace {

class CacheWriters : public testing::Test {
 protected:
  /// Returns the child's id. It exits with 0 if `action` says true.
  template <class Action>
  static pid_t in_child(Action action) {
    const pid_t child = fork();
    if (child == 0) _exit(action() ? 0 : 1);
    return child;
  }

  static int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  std::filesystem::path folder = test::fresh_folder();
  KernelCache cache{folder};
  std::vector<std::byte> payload{100, std::byte{'\n'}};
};

TEST_F(CacheWriters, AFullDiskOrAKillDuringAWriteLeavesTheOldEntry) {
  cache.store("key", payload);
  for (const bool is_killed : {false, true}) {
    const int status = status_of(in_child([&] {
      const rlimit none{0, 0};
      const rlimit little{500, 500};
      std::signal(SIGXFSZ, is_killed ? SIG_DFL : SIG_IGN);
      setrlimit(RLIMIT_CORE, &none);
      setrlimit(RLIMIT_FSIZE, &little);
      cache.store("key", std::vector<std::byte>(100'000));
      return true;
    }));
    EXPECT_EQ(WIFSIGNALED(status), is_killed);
    EXPECT_EQ(cache.load("key"), payload);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "kernels"), {}), is_killed ? 2 : 1);
  }
}

TEST_F(CacheWriters, ProcessesSeeOnlyEachOthersWholeEntries) {
  std::array<pid_t, 4> children{};
  for (std::size_t own = 0; own < children.size(); ++own) {
    children[own] = in_child([&] {
      for (int round = 0; round < 100; ++round) {
        cache.store("key", std::vector(10'000 * (own + 1), static_cast<std::byte>(own + 1)));
        const std::vector<std::byte> found = cache.load("key").value_or(payload);
        if (found.size() != 10'000 * static_cast<std::size_t>(found.back())) return false;
      }
      return true;
    });
  }
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
}

}  // namespace
}  // namespace anygpu::detail

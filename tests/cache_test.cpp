#include <fstream>

#include "device/kernel_cache.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "support.hpp"

namespace anygpu::detail {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Cache : public testing::Test {
 protected:
  std::vector<fs::path> files() const {
    return {fs::directory_iterator(folder / "kernels"), fs::directory_iterator()};
  }

  template <class Action>
  static std::string log_of(Action action) {
    os::set_environment("ANYGPU_CACHE_LOG", "1");
    testing::internal::CaptureStderr();
    action();
    os::set_environment("ANYGPU_CACHE_LOG", nullptr);
    return testing::internal::GetCapturedStderr();
  }

  std::string reason_for_miss(std::string_view key = "key", std::string_view driver = "") const {
    return log_of([&] { EXPECT_EQ(cache.load(key, driver), std::nullopt); });
  }

  fs::path folder = test::fresh_folder();
  KernelCache cache{folder};
  std::vector<std::byte> payload{100, std::byte{'\n'}};
};

TEST_F(Cache, EveryTruncationAndEveryFlippedBitIsAMiss) {
  cache.store("key", payload);
  const fs::path path = files().at(0);
  const std::string whole = os::read_file(path).value_or("");
  EXPECT_EQ(cache.load("key"), payload);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string flipped = whole;
    flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
    for (const std::string& damaged : {whole.substr(0, at), flipped}) {
      std::ofstream(path, std::ios::binary) << damaged;
      EXPECT_EQ(cache.load("key"), std::nullopt) << at;
    }
  }
}

TEST_F(Cache, SaysWhyItMissed) {
  cache.store("key", payload, "1.0");
  EXPECT_THAT(reason_for_miss("other"), HasSubstr("there is no entry"));
  EXPECT_THAT(reason_for_miss("key", "2.0"), HasSubstr("the driver has changed"));
  std::ofstream(files().at(0), std::ios::app) << '!';
  EXPECT_THAT(reason_for_miss(), HasSubstr("fails its checksum"));
  std::ofstream(files().at(0)) << "anygpu kernel 1 " << std::string(100, 'a');
  EXPECT_THAT(reason_for_miss(), HasSubstr("another format"));
  fs::resize_file(files().at(0), 3);
  EXPECT_THAT(reason_for_miss(), HasSubstr("cut short"));
  EXPECT_THAT(log_of([&] { KernelCache(files().at(0) / "cache").store("key", payload); }),
              HasSubstr("cannot store"));
}

TEST_F(Cache, TheNullDeviceTurnsItOffOnEverySystem) {
  for (const char* name : {"/dev/null", "/dev/null/"}) EXPECT_FALSE(KernelCache(name).is_usable()) << name;
  const bool is_windows = os::system_name().starts_with("Windows");
  for (const char* name : {"NUL", "nul/"}) EXPECT_EQ(os::is_null_device(name), is_windows) << name;
}

TEST_F(Cache, StaysWithinItsBoundAndKeepsTheNewest) {
  constexpr std::uintmax_t bound = 200'000;
  const KernelCache small(folder, bound);
  for (int i = 0; i < 100; ++i) {
    small.store(std::to_string(i), std::vector<std::byte>(10'000));
    std::uintmax_t total = 0;
    for (const fs::path& path : files()) {
      total += fs::file_size(path);
      // MinGW tells a file's time only to the second.
      fs::last_write_time(path, fs::last_write_time(path) - std::chrono::seconds(2));
    }
    EXPECT_LE(total, bound);
  }
  EXPECT_EQ(small.load("0"), std::nullopt);
  EXPECT_NE(small.load("99"), std::nullopt);
}

}  // namespace
}  // namespace anygpu::detail

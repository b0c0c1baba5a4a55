#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "anygpu/anygpu.hpp"

namespace anygpu::test {

/// `scripts/test-slow sweeps` sets this. Otherwise the drivers run a sample of each long list of cases, since
/// nearly every case makes them compile a kernel.
inline bool runs_all_cases() { return std::getenv("ANYGPU_ALL_CASES") != nullptr; }

/// A test that is written once and run on each device. A missing driver fails it.
class PerDevice : public testing::TestWithParam<std::string> {
 protected:
  SessionOptions options() const { return {.device = GetParam(), .fallback = false}; }

  /// Whether to run the case at this position of a long list. The host runs them all, and each driver one in
  /// so many.
  bool is_in_sample(std::size_t position, std::size_t on_opencl, std::size_t on_vulkan) const {
    if (runs_all_cases() || GetParam() == "host") return true;
    return position % (GetParam() == "opencl" ? on_opencl : on_vulkan) == 0;
  }

  Device device{GetParam()};
};

inline std::vector<std::string> device_names() {
  std::vector<std::string> names{"host"};
  if (ANYGPU_WITH_OPENCL) names.emplace_back("opencl");
  if (ANYGPU_WITH_VULKAN) names.emplace_back("vulkan");
  return names;
}

#define ANYGPU_ON_DEVICES(suite, names) \
  INSTANTIATE_TEST_SUITE_P(On, suite, names, [](const auto& device) { return device.param; })
#define ANYGPU_ON_EACH_DEVICE(suite) ANYGPU_ON_DEVICES(suite, testing::ValuesIn(anygpu::test::device_names()))
#define ANYGPU_ON_OPENCL(suite) ANYGPU_ON_DEVICES(suite, testing::Values("opencl"))

template <class Kind>
auto throws(const std::string& part) {
  return testing::ThrowsMessage<Kind>(testing::HasSubstr(part));
}

inline std::filesystem::path fresh_folder() {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const auto folder =
      std::filesystem::path(testing::TempDir()) / "anygpu_tests" / test.test_suite_name() / test.name();
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  return folder;
}

}  // namespace anygpu::test

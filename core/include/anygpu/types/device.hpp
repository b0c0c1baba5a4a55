#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace anygpu {

struct DeviceInfo {
  std::string id;  ///< "opencl:0", "vulkan:1" or "host".
  std::string name;
  std::string driver;
  bool is_gpu = false;  ///< False for the host and for drivers that run on the CPU.
  bool has_int64 = false;
  bool has_float64 = false;
  std::uint64_t max_buffer_bytes = 0;
  int max_group_size = 0;
  /// Whose kernels it gets: "cpu", "mali", "adreno" or "desktop". An "unknown" GPU is treated like a phone's.
  std::string family = {};
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<std::string> problems;  ///< Why an API offers no device, one line each.
};

struct DeviceOptions {
  /// Where compiled kernels are kept. Empty: $ANYGPU_CACHE_DIR, else the user's cache folder.
  std::filesystem::path cache_dir;
  /// Threads of the host device. 0: one for each core that the process may use, except little ones.
  int threads = 0;
  /// Lets other work on the GPU, such as drawing the screen, go first, where the driver has priorities.
  bool low_priority = false;
  /// Checks a small GEMM the first time that a device and driver are seen, and refuses them if it is
  /// wrong.
  bool self_test = true;
};

}  // namespace anygpu

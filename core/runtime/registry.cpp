#include "runtime/registry.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>

#include "base/fail.hpp"
#include "device/drivers.hpp"
#include "device/kernel_cache.hpp"
#include "device/limits.hpp"
#include "host/host_backend.hpp"
#include "runtime/self_test.hpp"

namespace anygpu::detail {
namespace {

struct Api {
  std::string_view name;
  std::string_view option;  ///< CMake's.
  std::vector<Capabilities> (*list)() = nullptr;
  BackendPtr (*open)(std::size_t, const DeviceOptions&) = nullptr;

  void require_built() const {
    if (!list)
      fail<DeviceError>("this build of anygpu has no {} support; build it with -D{}=ON", name, option);
  }

  std::vector<Capabilities> devices() const {
    require_built();
    return list();
  }
};

constexpr Api apis[] = {
#if ANYGPU_WITH_OPENCL
    {"opencl", "ANYGPU_OPENCL", opencl::list_devices, opencl::open_device},
#else
    {"opencl", "ANYGPU_OPENCL"},
#endif
#if ANYGPU_WITH_VULKAN
    {"vulkan", "ANYGPU_VULKAN", vulkan::list_devices, vulkan::open_device},
#else
    {"vulkan", "ANYGPU_VULKAN"},
#endif
};

struct Choice {
  const Api* api = nullptr;  ///< Null for the host.
  std::size_t index = 0;
};

Choice parse_choice(std::string_view id) {
  if (id == "host") return {};
  for (const Api& api : apis) {
    if (id == api.name) return {&api};
    if (!id.starts_with(api.name) || id[api.name.size()] != ':') continue;
    Choice choice{&api};
    const auto [end, error] =
        std::from_chars(id.data() + api.name.size() + 1, id.data() + id.size(), choice.index);
    if (error == std::errc() && end == id.data() + id.size()) return choice;
  }
  fail<InputError>("unknown device '{}'; choose auto, opencl[:N], vulkan[:N] or host", id);
}

std::vector<Capabilities> survey(std::vector<std::string>& problems) {
  std::vector<Capabilities> all;
  for (const Api& api : apis) {
    try {
      const std::vector<Capabilities> devices = api.devices();
      all.insert(all.end(), devices.begin(), devices.end());
    } catch (const DeviceError& error) {
      problems.emplace_back(error.what());
    }
  }
  return all;
}

Choice choose_automatically(const Warn& warn) {
  std::vector<std::string> reasons;
  const std::vector<Capabilities> devices = survey(reasons);
  // Desktop vendors favour their Vulkan drivers, which are listed last, and phone vendors their OpenCL ones.
  const auto discrete = std::find_if(devices.rbegin(), devices.rend(), [](const Capabilities& device) {
    return device.is_discrete && device.info.id.ends_with(":0");
  });
  if (discrete != devices.rend()) return parse_choice(discrete->info.id);
  for (const Capabilities& device : devices) {
    if (device.info.is_gpu) return parse_choice(device.info.id);
    reasons.push_back(fmt::format("{} runs on the CPU", device.info.id));
  }
  if (warn) warn(fmt::format("found no GPU, so running on the host: {}", fmt::join(reasons, "; ")));
  return {};
}

}  // namespace

DeviceList list_devices() {
  DeviceList list;
  for (const Capabilities& device : survey(list.problems)) list.devices.push_back(device.info);
  list.devices.push_back(plain_host()->capabilities().info);
  return list;
}

BackendPtr open_backend(std::string_view id, const DeviceOptions& options, const Warn& warn) {
  if (options.threads < 0 || options.threads > 1024) {
    fail<InputError>("threads must be from 1 to 1024, or 0 for one on each core, not {}", options.threads);
  }
  const auto [api, index] = id == "auto" ? choose_automatically(warn) : parse_choice(id);
  const KernelCache cache(options.cache_dir);
  const std::string key = api ? fmt::format("{}:{} {} {} {} {}", api->name, index, limits_profile(),
                                            options.low_priority, options.self_test, cache.folder().string())
                              : fmt::to_string(options.threads);

  // Weak, because some drivers crash if a device is destroyed by a static destructor.
  static std::map<std::string, std::weak_ptr<Backend>> open;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  BackendPtr backend = open[key].lock();
  if (backend) return backend;
  if (api) api->require_built();
  backend = api ? api->open(index, options) : open_host(options.threads);
  if (api && options.self_test) self_test_once(backend, cache);
  open[key] = backend;
  return backend;
}

std::vector<BackendPtr> open_preferred(std::string_view list, bool fallback, const DeviceOptions& options,
                                       const Warn& warn) {
  std::vector<std::string_view> ids;
  for (std::size_t begin = 0; begin <= list.size(); begin += ids.back().size() + 1) {
    ids.push_back(list.substr(begin, list.find(',', begin) - begin));
    if (ids.back() != "auto") parse_choice(ids.back());
  }
  if (!fallback) return {open_backend(ids[0], options, warn)};

  ids.emplace_back("host");
  std::vector<BackendPtr> backends;
  std::vector<std::string> problems;
  for (const std::string_view id : ids) {
    try {
      BackendPtr backend = open_backend(id, options, warn);
      if (std::ranges::count(backends, backend) == 0) backends.push_back(std::move(backend));
    } catch (const DeviceError& error) {
      problems.emplace_back(error.what());
    }
  }
  if (!problems.empty()) warn(fmt::format("running on {}: {}", backends[0]->id(), fmt::join(problems, "; ")));
  return backends;
}

BackendPtr plain_host() {
  static const BackendPtr host = open_host(1);
  return host;
}

}  // namespace anygpu::detail

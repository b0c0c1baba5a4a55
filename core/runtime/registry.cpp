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
#include "os/fork.hpp"
#include "os/paths.hpp"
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

/// Lower is better. Desktop vendors favour their Vulkan drivers, and phone vendors their OpenCL ones.
std::pair<bool, bool> rank_of(const Capabilities& gpu) {
  return {!gpu.is_discrete, gpu.info.id.starts_with("vulkan") != gpu.is_discrete};
}

/// The best GPU that opens and passes its self-test, or else the host.
BackendPtr open_automatically(const DeviceOptions& options, const Warn& warn) {
  std::vector<std::string> absences;
  std::vector<Capabilities> devices = survey(absences);
  std::stable_sort(devices.begin(), devices.end(),
                   [](const Capabilities& a, const Capabilities& b) { return rank_of(a) < rank_of(b); });
  std::vector<std::string> failures;
  for (const Capabilities& device : devices) {
    const std::string& id = device.info.id;
    if (!device.info.is_gpu) {
      absences.push_back(
          fmt::format("{} {}", id, device.processor == Processor::cpu ? "runs on the CPU" : "is no GPU"));
      continue;
    }
    try {
      BackendPtr backend = open_backend(id, options, warn);
      if (warn && !failures.empty()) warn(fmt::format("running on {}: {}", id, fmt::join(failures, "; ")));
      return backend;
    } catch (const DeviceError& error) {
      failures.push_back(fmt::format("{} ({}) failed: {}", id, device.info.name, error.what()));
    }
  }
  if (warn) {
    warn(fmt::format("found no GPU{}, so running on the host: {}", failures.empty() ? "" : " that works",
                     fmt::join(failures.empty() ? absences : failures, "; ")));
  }
  return open_backend("host", options, warn);
}

struct OpenDevices {
  /// Weak, because some drivers crash if a device is destroyed by a static destructor.
  std::map<std::string, std::weak_ptr<Backend>> by_key;
  std::mutex mutex;
};

}  // namespace

DeviceList list_devices() {
  DeviceList list;
  for (const Capabilities& device : survey(list.problems)) list.devices.push_back(device.info);
  list.devices.push_back(plain_host()->capabilities().info);
  return list;
}

DeviceSurvey survey_devices() {
  DeviceSurvey found;
  found.devices = survey(found.problems);
  found.devices.push_back(plain_host()->capabilities());
#if ANYGPU_WITH_VULKAN
  found.is_built_with_matrices = vulkan::is_built_with_matrices();
#endif
  return found;
}

BackendPtr open_backend(std::string_view id, const DeviceOptions& options, const Warn& warn) {
  if (options.threads < 0 || options.threads > 1024) {
    fail<InputError>("threads must be from 1 to 1024, or 0 for one on each core, not {}", options.threads);
  }
  if (id == "auto") return open_automatically(options, warn);
  const auto [api, index] = parse_choice(id);
  const KernelCache cache(options.cache_dir);
  const std::string key =
      api ? fmt::format("{}:{} {} {} {} {}", api->name, index, limits_profile(), options.low_priority,
                        options.self_test, os::text_of(cache.folder()))
          : fmt::to_string(options.threads);

  static os::PerProcess<OpenDevices> devices;
  auto& [open, mutex] = devices.get();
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

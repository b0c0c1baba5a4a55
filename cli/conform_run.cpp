#include "conform_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "conform/cases.hpp"
#include "device/kernel_source.hpp"
#include "os/child_process.hpp"
#include "os/environment.hpp"
#include "runtime/registry.hpp"
#include "select/candidates.hpp"

namespace anygpu::cli {
namespace {

using namespace detail;
using Seconds = std::chrono::duration<double>;
namespace fs = std::filesystem;

/// Passes everything on to a device, and first writes out the source of each kernel.
class Witness final : public Backend {
 public:
  Witness(BackendPtr device, fs::path folder) : device_(std::move(device)), folder_(std::move(folder)) {}

  const Capabilities& capabilities() const override { return device_->capabilities(); }
  BufferPtr allocate(std::size_t bytes) override { return device_->allocate(bytes); }
  void finish() override { device_->finish(); }

  std::unique_ptr<Recording> prepare(std::span<const Command> commands) override {
    for (const Command& command : commands) {
      const auto* launch = std::get_if<Launch>(command.work);
      if (!launch) continue;
      const Language& language = id().starts_with("opencl") ? opencl_c : glsl;
      std::ofstream(folder_ / fmt::format("{:03}_{}{}", launches_++, launch->kernel.name, language.extension))
          << kernel_source(launch->kernel, language)
          << fmt::format("\n// Groups: {}. Parameters: {}\n", fmt::join(launch->groups, " x "),
                         fmt::join(launch->params, " "));
    }
    return device_->prepare(commands);
  }

 private:
  BackendPtr device_;
  fs::path folder_;
  int launches_ = 0;
};

BackendPtr open_device(const Arguments& arguments) {
  if (arguments.conform.strict) {
    for (const char* cache : {"POCL_KERNEL_CACHE", "__GL_SHADER_DISK_CACHE"}) os::set_environment(cache, "0");
    for (const char* cache : {"MESA_SHADER_CACHE_DISABLE", "CUDA_CACHE_DISABLE"})
      os::set_environment(cache, "1");
  }
  const DeviceOptions options{.cache_dir = arguments.conform.strict ? "/dev/null" : "", .self_test = false};
  return open_preferred(arguments.session.device, false, options, {})[0];
}

std::vector<conform::Case> cases_for(const Arguments& arguments, const BackendPtr& backend) {
  Capabilities capabilities = backend->capabilities();
  if (arguments.conform.strict) capabilities.max_loop_iterations = Capabilities().max_loop_iterations;
  std::vector<conform::Case> cases = conform::op_cases();
  std::ranges::move(conform::kernel_cases(capabilities), std::back_inserter(cases));
  return cases;
}

void discard_dump(const fs::path& root, const std::string& name) {
  fs::path relative = name;
  fs::remove_all(root / relative);
  for (std::error_code not_empty; !not_empty && relative.has_parent_path();)
    fs::remove(root / (relative = relative.parent_path()), not_empty);
}

/// The dump is written before the case runs, so that a crash leaves it behind.
conform::Outcome run_case(const Arguments& arguments, const conform::Case& chosen, BackendPtr backend) {
  conform::Trial trial{arguments.conform.seed};
  if (arguments.conform.dump) {
    const fs::path folder = *arguments.conform.dump / chosen.name;
    fs::create_directories(folder);
    trial.keep = [folder](const std::string& name, const Tensor& tensor) {
      tensor.save(folder / (name + ".npy"));
    };
    backend = std::make_shared<Witness>(backend, folder);
  }
  try {
    conform::Outcome outcome = chosen.run(backend, trial);
    if (arguments.conform.dump && outcome.status != conform::Outcome::failed)
      discard_dump(*arguments.conform.dump, chosen.name);
    return outcome;
  } catch (const Error& error) {
    return {conform::Outcome::failed, error.what()};
  }
}

std::string one_line(const Json& message) {
  return message.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

Survey survey_device(const Arguments& arguments) {
  os::ChildProcess worker([&](const os::ChildProcess::Send& send) {
    try {
      const BackendPtr backend = open_device(arguments);
      const DeviceInfo& info = backend->capabilities().info;
      Json names = Json::array();
      for (const conform::Case& each : cases_for(arguments, backend)) names.push_back(each.name);
      send(one_line(Json::array(
          {info.id, info.name, info.driver, names, untried_candidates(backend->capabilities())})));
    } catch (const Error& error) {
      send(one_line(error.what()));
    }
  });
  const std::optional<std::string> line =
      worker.next_line(Seconds(std::max(arguments.conform.timeout, 60.0)));
  if (!line) throw DeviceError(fmt::format("opening {} {}", arguments.session.device, worker.fate()));
  const Json reply = Json::parse(*line);
  if (reply.is_string()) throw DeviceError(reply.get<std::string>());
  return {reply[0], reply[1], reply[2], reply[3], reply[4]};
}

void run_cases(const Arguments& arguments, const std::vector<std::string>& names,
               const std::function<void(Json)>& report) {
  for (std::size_t next = 0; next < names.size();) {
    os::ChildProcess worker([&](const os::ChildProcess::Send& send) {
      const BackendPtr backend = open_device(arguments);
      const std::vector<conform::Case> cases = cases_for(arguments, backend);
      for (const std::string& name : std::span(names).subspan(next)) {
        const auto [status, detail] =
            run_case(arguments, *std::ranges::find(cases, name, &conform::Case::name), backend);
        send(one_line(Json::array({std::array{"pass", "fail", "unsupported"}[status], detail})));
      }
    });
    for (bool alive = true; alive && next < names.size(); ++next) {
      const auto start = std::chrono::steady_clock::now();
      const std::optional<std::string> line = worker.next_line(Seconds(arguments.conform.timeout));
      alive = line.has_value();
      const Json reply = line ? Json::parse(*line) : Json::array({"fail", worker.fate()});
      const double seconds = Seconds(std::chrono::steady_clock::now() - start).count();
      report({{"name", names[next]}, {"status", reply[0]}, {"detail", reply[1]}, {"seconds", seconds}});
    }
  }
}

}  // namespace anygpu::cli

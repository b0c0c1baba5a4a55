#include "conform/kernel_dump.hpp"

#include <fmt/format.h>

#include <fstream>

#include "device/kernel_source.hpp"

namespace anygpu::detail::conform {
namespace {

class DumpingBackend final : public Backend {
 public:
  DumpingBackend(BackendPtr device, std::filesystem::path folder)
      : device_(std::move(device)), folder_(std::move(folder)) {}

  const Capabilities& capabilities() const override { return device_->capabilities(); }
  BufferPtr allocate(std::size_t bytes) override { return device_->allocate(bytes); }
  StreamPtr open_stream() override { return device_->open_stream(); }

  RecordingPtr prepare(std::span<const Command> commands) override {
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
  std::filesystem::path folder_;
  int launches_ = 0;
};

}  // namespace

BackendPtr dumping_kernels(BackendPtr device, std::filesystem::path folder) {
  return std::make_shared<DumpingBackend>(std::move(device), std::move(folder));
}

}  // namespace anygpu::detail::conform

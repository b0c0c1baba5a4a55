#include "kernel_cover.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/registry.hpp"

namespace anygpu::test {

using detail::Launch;
using detail::conform::Case;

namespace {

/// Claims a device's capabilities, and ends a case by throwing its launches.
class LaunchCatcher final : public detail::Backend {
 public:
  struct Caught : std::exception {
    std::vector<Launch> launches;
  };

  explicit LaunchCatcher(detail::Capabilities capabilities) : capabilities_(std::move(capabilities)) {}

  const detail::Capabilities& capabilities() const override { return capabilities_; }
  detail::BufferPtr allocate(std::size_t bytes) override { return detail::plain_host()->allocate(bytes); }

  detail::RecordingPtr prepare(std::span<const detail::Command> commands) override {
    Caught caught;
    for (const detail::Command& command : commands) {
      if (const auto* launch = std::get_if<Launch>(command.work)) caught.launches.push_back(*launch);
    }
    throw std::move(caught);
  }

 private:
  detail::Capabilities capabilities_;
};

/// The launches that a case would make on the device. Nothing is compiled or run.
std::vector<Launch> launches_of(const Case& each, const detail::Capabilities& device) {
  try {
    each.run(std::make_shared<LaunchCatcher>(device), {});
    return {};
  } catch (LaunchCatcher::Caught& caught) {
    return std::move(caught.launches);
  }
}

}  // namespace

void compile_together(const std::vector<Launch>& launches, detail::Backend& backend) {
  const std::vector<detail::Work> works(launches.begin(), launches.end());
  const detail::BufferPtr buffer = backend.allocate(1 << 24);  // Larger than any case's operand.
  std::vector<detail::Command> commands;
  commands.reserve(works.size());
  for (const detail::Work& work : works)
    commands.push_back({&work, {std::get<Launch>(work).bindings.size(), {buffer.get(), 0}}});
  backend.prepare(commands);
}

std::vector<Case> covering_cases(detail::Backend& backend) {
  std::vector<Case> cases = detail::conform::kernel_cases(backend.capabilities());
  // Many cases share a variant, and a shuffle gives each shape and layout its turn.
  std::ranges::sort(cases, {},
                    [](const Case& each) { return detail::digest_of(std::as_bytes(std::span(each.name))); });

  std::vector<Case> chosen;
  std::set<detail::KernelVariant> covered;
  std::set<std::tuple<DataType, int, bool>> covered_forms;
  std::map<std::string, std::vector<Launch>> by_width;
  for (Case& each : cases) {
    const std::vector<Launch> launches = launches_of(each, backend.capabilities());
    // These differ in more than their settings: in their epilogue, or in how the work is cut up.
    bool is_new = launches.empty() ||
                  std::ranges::any_of(std::array{"scalar/", "exact/", "split/", "pieces/"},
                                      [&](const char* group) { return each.name.starts_with(group); });
    for (const Launch& launch : launches) {
      is_new |= covered.insert({launch.kernel.name, launch.kernel.settings}).second;
      for (const Launch::Binding& binding : launch.bindings)
        is_new |= covered_forms.emplace(binding.form, binding.texel_lanes, binding.is_written).second;
    }
    if (!is_new) continue;
    chosen.push_back(std::move(each));
    for (const Launch& launch : launches)
      by_width[std::ranges::find(launch.kernel.settings, "LANES", &detail::Macro::name)->body].push_back(
          launch);
  }
  for (const auto& [width, launches] : by_width) compile_together(launches, backend);
  return chosen;
}

}  // namespace anygpu::test

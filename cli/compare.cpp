#include <fmt/format.h>

#include "arguments.hpp"
#include "base/fail.hpp"
#include "files.hpp"
#include "os/paths.hpp"
#include "records.hpp"

namespace anygpu::cli {
namespace {

Profile read_profile(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  try {
    return Profile::parse(text);
  } catch (const Error& error) {
    detail::fail<InputError>("{}: {}", detail::os::text_of(path), error.what());
  }
}

Json summary_of(std::string_view side, const Profile& profile) {
  return {{"profile", side},
          {"model", profile.model},
          {"device", profile.devices[0].id},
          {"warm_ms", profile.warm_ms},
          {"first_ms", profile.first_ms},
          {"name", profile.devices[0].name}};
}

Json record_of(const Profile::Change& change) {
  const bool has_both = change.before_ms > 0 && change.after_ms > 0;
  return {{"node", change.node},
          {"op", change.op},
          {"before_ms", change.before_ms},
          {"after_ms", change.after_ms},
          {"change_ms", change.after_ms - change.before_ms},
          {"ratio", has_both ? Json(change.after_ms / change.before_ms) : Json()},
          {"note", change.note}};
}

}  // namespace

void compare_command(const Arguments& arguments) {
  const Profile before = read_profile(arguments.profile.before);
  const Profile after = read_profile(arguments.profile.after);
  const Json profiles = Json::array({summary_of("before", before), summary_of("after", after)});
  const std::vector<Profile::Change> changes = before.compare(after);
  const std::size_t top =
      arguments.json || arguments.profile.top == 0 ? changes.size() : arguments.profile.top;
  Json nodes = Json::array();
  for (const Profile::Change& change : std::span(changes).first(std::min(top, changes.size())))
    nodes.push_back(record_of(change));
  if (arguments.json) return print_json({{"profiles", profiles}, {"nodes", nodes}});

  print_records(profiles);
  fmt::print("\n");
  print_records(nodes);
  if (nodes.size() < changes.size())
    fmt::print("and {} smaller changes (--top 0 prints all)\n", changes.size() - nodes.size());
}

}  // namespace anygpu::cli

// A profile as text: the saved JSON, the trace and the page.
#include <algorithm>

#include <nlohmann/json.hpp>

#include "anygpu/profile.hpp"
#include "base/fail.hpp"
#include "device/kernel_source.hpp"

namespace anygpu {

using Json = nlohmann::json;

// These lists are the saved format. Removing or changing a field needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Ceilings, gflops, gigabytes_per_second, launch_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Device, id, name, driver, has_timestamps, ceilings, peak_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Launch, nodes, op, is_helper, device, kernel, variant, shapes,
                                   group_size, groups, calls, median_ms, spread_ms, flops, bytes, bound,
                                   share, statistics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Part, name, first_count, first_ms, warm_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::Event, category, name, run, launch, start_ns, duration_ns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile::MemorySample, device, time_ns, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Placement, node, op, device, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, model, runs, first_ms, warm_ms, devices, launches, parts,
                                   fallbacks, warnings, events, memory)

namespace {

using detail::fail;

constexpr std::string_view format_name = "anygpu profile";
constexpr int format_version = 1;

/// ASCII only. Names come from files, so they may not be valid UTF-8.
std::string text_of(const Json& document) {
  return document.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::size_t position_of(const Profile& profile, const std::string& device) {
  const auto found = std::ranges::find(profile.devices, device, &Profile::Device::id);
  if (found == profile.devices.end())
    fail<InputError>("the profile is damaged: a launch ran on '{}', which is not among its devices", device);
  return found - profile.devices.begin();
}

void check_references(const Profile& profile) {
  if (profile.devices.empty()) fail<InputError>("the profile is damaged: it lists no device");
  for (const Profile::Launch& launch : profile.launches) position_of(profile, launch.device);
  for (const Profile::Event& event : profile.events) {
    if (event.launch < -1 || event.launch >= std::ssize(profile.launches)) {
      fail<InputError>("the profile is damaged: an event refers to launch {}, but there are {} launches",
                       event.launch, profile.launches.size());
    }
  }
}

/// The first profiles of this version did not count groups. Such a count is 0 here, and absent from the JSON.
void add_unknown_groups(Json& document) {
  for (Json& launch : document.at("launches")) {
    if (launch.is_object()) launch.emplace("groups", 0);
  }
}

void remove_unknown_groups(Json& document) {
  for (Json& launch : document["launches"]) {
    if (launch["group_size"] > 0 && launch["groups"] == 0) launch.erase("groups");
  }
}

double microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

/// Track 1 is the calling thread, and the devices follow.
Json trace_event(const Profile& profile, const Profile::Event& event) {
  Json entry{{"ph", "X"},
             {"pid", 1},
             {"tid", 1},
             {"cat", event.category},
             {"name", event.name},
             {"ts", microseconds(event.start_ns)},
             {"dur", microseconds(event.duration_ns)}};
  if (event.launch < 0) return entry;
  const Profile::Launch& launch = profile.launches[event.launch];
  entry["tid"] = 2 + position_of(profile, launch.device);
  if (!launch.nodes.empty()) entry["name"] = fmt::format("{}: {}", launch.kernel, launch.nodes[0]);
  entry["args"] = {{"nodes", launch.nodes},     {"op", launch.op},         {"helper", launch.is_helper},
                   {"flops", launch.flops},     {"bytes", launch.bytes},   {"kernel", launch.kernel},
                   {"variant", launch.variant}, {"shapes", launch.shapes}, {"group_size", launch.group_size},
                   {"groups", launch.groups},   {"device", launch.device}, {"run", event.run}};
  return entry;
}

Json naming_event(std::string_view what, std::size_t track, const std::string& name) {
  return {{"ph", "M"}, {"pid", 1}, {"tid", track}, {"name", what}, {"args", {{"name", name}}}};
}

std::string_view page_file(std::string_view name) {
  const std::string path = fmt::format("core/profile/page/{}", name);
  return std::ranges::find(detail::embedded_files(), path, &detail::EmbeddedFile::path)->text;
}

}  // namespace

std::string Profile::json() const {
  Json document = *this;
  remove_unknown_groups(document);
  document["format"] = format_name;
  document["version"] = format_version;
  return text_of(document);
}

Profile Profile::parse(std::string_view json) {
  Json document = Json::parse(json, nullptr, false);
  if (document.is_discarded())
    fail<InputError>("this is not JSON, so it is a damaged profile or none at all");
  if (!document.is_object() || !document.contains("format") || document["format"] != format_name) {
    fail<InputError>("this is {}, not a saved profile; `anygpu profile --save` writes one",
                     document.contains("traceEvents") ? "a trace" : "some other JSON");
  }
  const auto version = document.find("version");
  if (version == document.end() || !version->is_number())
    fail<InputError>("the profile is damaged: it has no version number");
  if (*version != format_version)
    fail<InputError>("profiles of version {} are unsupported; this release of anygpu reads version {}",
                     version->dump(), format_version);
  try {
    add_unknown_groups(document);
    auto profile = document.get<Profile>();
    check_references(profile);
    return profile;
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail<InputError>("the profile is damaged: {}", reason.substr(reason.find(' ') + 1));
  }
}

std::string Profile::trace() const {
  check_references(*this);
  Json entries = Json::array({naming_event("process_name", 1, model.empty() ? "anygpu" : "anygpu: " + model),
                              naming_event("thread_name", 1, "caller")});
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const Device& device = devices[i];
    entries.push_back(naming_event(
        "thread_name", 2 + i,
        fmt::format("{} {}{}", device.id, device.name, device.has_timestamps ? "" : " (host clock)")));
  }
  for (const Event& event : events) entries.push_back(trace_event(*this, event));
  for (const MemorySample& sample : memory) {
    entries.push_back({{"ph", "C"},
                       {"pid", 1},
                       {"name", "memory of " + sample.device},
                       {"ts", microseconds(sample.time_ns)},
                       {"args", {{"bytes", sample.bytes}}}});
  }
  return text_of({{"traceEvents", std::move(entries)}, {"displayTimeUnit", "ms"}});
}

std::string Profile::html() const {
  check_references(*this);
  // Without any '<', no name can end the element that holds the data.
  std::string data;
  for (const char c : json()) c == '<' ? data += "\\u003c" : data += c;
  const std::string script = fmt::format("{}\n{}", page_file("charts.js"), page_file("page.js"));
  return fmt::format(fmt::runtime(page_file("page.html")), fmt::arg("style", page_file("page.css")),
                     fmt::arg("data", data), fmt::arg("script", script));
}

}  // namespace anygpu

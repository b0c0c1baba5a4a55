#include "profile/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "profile/describe.hpp"

namespace anygpu::detail {
namespace {

/// In the order of Activity. They are part of the saved format.
constexpr std::array<std::string_view, static_cast<std::size_t>(Activity::remainder) + 1> activity_names = {
    "load",   "open",    "plan",     "compile", "cache hit", "pack weights", "allocate",  "record",
    "upload", "kernels", "fallback", "wait",    "download",  "profiling",    "remainder",
};

/// A Loop can launch millions of kernels. They all count, but a timeline of them would not open.
constexpr std::size_t most_events = 200'000;

double milliseconds(double nanoseconds) { return nanoseconds / 1e6; }

double quantile(const std::vector<std::int64_t>& sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(static_cast<double>(sorted[below]), static_cast<double>(sorted[above]),
                   position - static_cast<double>(below));
}

}  // namespace

class Recorder::Probe final : public Recording {
 public:
  Probe(Recorder& recorder, std::size_t device, RecordingPtr timed, std::vector<int> launches)
      : recorder_(recorder), device_(device), timed_(std::move(timed)), launches_(std::move(launches)) {}

  void submit(Stream& stream) override {
    const std::int64_t start = recorder_.now();
    timed_->submit(stream);
    stream.wait();
    const std::int64_t waited = recorder_.now() - start;
    const Span span(Activity::profiling);
    recorder_.note_timings(device_, launches_, timed_->timings(), start, waited);
  }

 private:
  Recorder& recorder_;
  std::size_t device_;
  RecordingPtr timed_;
  std::vector<int> launches_;
};

std::int64_t Recorder::now() const {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now() - origin_).count();
}

void Recorder::add_event(Profile::Event event) {
  event.run = run_;
  if (profile_.events.size() < most_events) return profile_.events.push_back(std::move(event));
  ++dropped_events_;
}

void Recorder::next_run() {
  const std::int64_t duration = now() - run_start_;
  wall_[run_ > 0] += duration;
  profile_.events.push_back(
      {"run", run_ > 0 ? fmt::format("run {}", run_) : "first run", run_, -1, run_start_, duration});
  ++run_;
  run_start_ = now();
}

void Recorder::open_span(std::string_view name) { open_.push_back({std::string(name), now()}); }

void Recorder::close_span(Activity activity) {
  OpenSpan span = std::move(open_.back());
  open_.pop_back();
  const std::int64_t duration = now() - span.start;
  if (!open_.empty()) open_.back().inner += duration;
  ++total(activity).count;
  total(activity).time += duration - span.inner;
  const std::string category(activity_names[static_cast<std::size_t>(activity)]);
  add_event({.category = category,
             .name = span.name.empty() ? category : fmt::format("{}: {}", category, span.name),
             .start_ns = span.start,
             .duration_ns = duration});
}

void Recorder::note_allocated(std::uint64_t buffer, const std::string& device, std::size_t bytes) {
  live_buffers_.insert(buffer);
  note_memory(device, static_cast<std::int64_t>(bytes));
}

void Recorder::note_freed(std::uint64_t buffer, const std::string& device, std::size_t bytes) {
  if (live_buffers_.erase(buffer) > 0) note_memory(device, -static_cast<std::int64_t>(bytes));
}

void Recorder::note_memory(const std::string& device, std::int64_t change) {
  const std::int64_t bytes = bytes_in_use_[device] += change;
  peak_bytes_[device] = std::max(peak_bytes_[device], bytes);
  if (profile_.memory.size() < most_events) profile_.memory.push_back({device, now(), bytes});
}

std::size_t Recorder::note_device(Backend& backend) {
  const BackendPtr shared = backend.shared_from_this();
  if (const auto found = std::ranges::find(backends_, shared); found != backends_.end())
    return found - backends_.begin();
  const DeviceInfo& info = backend.capabilities().info;
  backends_.push_back(shared);
  profile_.devices.push_back({info.id, info.name, info.driver});
  return backends_.size() - 1;
}

void Recorder::note_folded(const std::vector<Node>& declared, const Model& simplified,
                           const Absorbed& absorbed) {
  const std::vector<int> producers = simplified.producers();
  for (const Node& node : declared) {
    const auto successor = absorbed.find(node.outputs[0]);
    if (successor == absorbed.end() || producers[node.outputs[0]] >= 0) continue;
    if (const int position = producers[successor->second]; position >= 0)
      folded_[&simplified.nodes[position]].push_back(node.name);
  }
}

void Recorder::enter(const Model& model, const Plan& plan) {
  model_ = &model;
  plan_ = &plan;
}

/// By content, since a stage may be recorded again, or planned again for the same shapes.
int Recorder::launch_id(const Step& step, std::size_t position, const Backend& backend) {
  Profile::Launch launch = describe_step(step);
  launch.device = backend.id();
  for (const int index : step.workload.nodes) {
    const Node& node = model_->nodes[index];
    if (launch.nodes.empty()) launch.op = node.shown_kind();
    launch.nodes.push_back(node.name);
    if (const auto folded = folded_.find(&node); folded != folded_.end() && !launch.is_helper)
      launch.nodes.insert(launch.nodes.end(), folded->second.begin(), folded->second.end());
  }
  const std::string key = fmt::format("{} {} {} {} {} {}", position, launch.device, launch.kernel,
                                      launch.variant, launch.shapes, fmt::join(launch.nodes, "\n"));
  const auto [entry, is_new] = launch_ids_.try_emplace(key, static_cast<int>(profile_.launches.size()));
  if (is_new) {
    profile_.launches.push_back(std::move(launch));
    durations_.emplace_back();
  }
  return entry->second;
}

void Recorder::note_fallbacks(const Stage& stage, const Backend& backend) {
  for (const Fallback& fallback : plan_->fallbacks) {
    if (fallback.device != stage.device || fallback.node < 0) continue;
    const Node& node = model_->nodes[fallback.node];
    const auto is_same = [&](const Placement& known) {
      return known.node == node.name && known.op == node.shown_kind();
    };
    if (std::ranges::none_of(profile_.fallbacks, is_same))
      profile_.fallbacks.push_back({node.name, node.shown_kind(), backend.id(), fallback.reason});
  }
}

RecordingPtr Recorder::prepare(Backend& backend, const Stage& stage, std::span<const Command> commands) {
  RecordingPtr timed = backend.prepare_timed(commands);
  const Span span(Activity::profiling);
  note_fallbacks(stage, backend);
  std::vector<int> launches;
  for (std::size_t i = 0; i < stage.steps.size(); ++i) {
    launches.push_back(launch_id(stage.steps[i], i, backend));
    profile_.launches[launches.back()].statistics = timed->statistics(i);
  }
  return std::make_unique<Probe>(*this, note_device(backend), std::move(timed), std::move(launches));
}

void Recorder::note_timings(std::size_t device, std::span<const int> launches, const Timings& timings,
                            std::int64_t start, std::int64_t waited) {
  profile_.devices[device].has_timestamps = timings.from_device;
  const Activity activity = device == 0 ? Activity::kernels : Activity::fallback;
  std::int64_t busy = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const auto [begin, end] = timings.intervals[i];
    busy += end - begin;
    if (run_ == 0) continue;
    durations_[launches[i]].push_back(end - begin);
    add_event({.category = "kernel",
               .name = profile_.launches[launches[i]].kernel,
               .launch = launches[i],
               .start_ns = start + begin,
               .duration_ns = end - begin});
  }
  total(activity).count += std::ssize(launches);
  total(activity).time += busy;
  // If the device claims more time than the host saw pass, the remainder shows it by going negative.
  ++total(Activity::wait).count;
  total(Activity::wait).time += std::max<std::int64_t>(waited - busy, 0);
  // The first run's launches are no samples, so they show as one block.
  const std::string category(activity_names[static_cast<std::size_t>(run_ == 0 ? activity : Activity::wait)]);
  add_event({.category = category, .name = category, .start_ns = start, .duration_ns = waited});
}

void Recorder::finish_parts() {
  for (const bool warm : {false, true}) {
    std::int64_t accounted = 0;
    for (const Total& part : totals_[warm]) accounted += part.time;
    totals_[warm].back().time = wall_[warm] - accounted;
  }
  const auto per_run = [&](std::int64_t time) { return milliseconds(time) / profile_.runs; };
  for (std::size_t i = 0; i < activity_names.size(); ++i) {
    profile_.parts.push_back({std::string(activity_names[i]), totals_[0][i].count,
                              milliseconds(totals_[0][i].time), per_run(totals_[1][i].time)});
  }
  profile_.first_ms = milliseconds(wall_[0]);
  profile_.warm_ms = per_run(wall_[1]);
}

void Recorder::finish_launches() {
  std::vector<Profile::Launch> launches = std::exchange(profile_.launches, {});
  std::vector<int> order;
  for (int id = 0; id < std::ssize(launches); ++id) {
    std::vector<std::int64_t>& durations = durations_[id];
    if (durations.empty()) continue;
    std::ranges::sort(durations);
    launches[id].calls = static_cast<double>(durations.size()) / profile_.runs;
    launches[id].median_ms = milliseconds(quantile(durations, 0.5));
    launches[id].spread_ms = milliseconds(quantile(durations, 0.75) - quantile(durations, 0.25));
    order.push_back(id);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [&](int id) { return launches[id].median_ms * launches[id].calls; });
  std::vector<int> positions(launches.size());
  for (const int id : order) {
    positions[id] = static_cast<int>(profile_.launches.size());
    profile_.launches.push_back(std::move(launches[id]));
  }
  for (Profile::Event& event : profile_.events) {
    if (event.launch >= 0) event.launch = positions[event.launch];
  }
}

Profile Recorder::finish() && {
  profile_.runs = run_ - 1;
  finish_parts();
  finish_launches();
  for (Profile::Device& device : profile_.devices) device.peak_bytes = peak_bytes_[device.id];
  std::erase_if(profile_.memory, [&](const Profile::MemorySample& sample) {
    return std::ranges::count(profile_.devices, sample.device, &Profile::Device::id) == 0;
  });
  // An event comes before those inside it.
  std::ranges::stable_sort(profile_.events, {}, [](const Profile::Event& event) {
    return std::pair(event.start_ns, -event.duration_ns);
  });
  if (dropped_events_ > 0) {
    profile_.warnings.push_back(
        fmt::format("the timeline lacks its last {} events, which the totals still count", dropped_events_));
  }
  return std::move(profile_);
}

}  // namespace anygpu::detail

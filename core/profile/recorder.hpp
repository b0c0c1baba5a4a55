#pragma once

#include <array>
#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "anygpu/profile.hpp"
#include "runtime/run_listener.hpp"

namespace anygpu::detail {

/// Gathers what one session does on one thread. It must outlive the session.
class Recorder final : public RunListener {
 public:
  /// Ends the run that is under way and starts the next. Run 0 starts with the recorder.
  void next_run();
  /// Makes a device show in the profile. The first is the preferred one.
  std::size_t note_device(Backend& backend);
  /// All but what depends on the ceilings, for the runs that have ended.
  Profile finish() &&;
  /// In the order of the profile's devices.
  const std::vector<BackendPtr>& backends() const { return backends_; }

  void open_span(std::string_view name) override;
  void close_span(Activity activity) override;
  void note_allocated(std::uint64_t buffer, const std::string& device, std::size_t bytes) override;
  void note_freed(std::uint64_t buffer, const std::string& device, std::size_t bytes) override;
  void note_folded(const std::vector<Node>& declared, const Model& simplified,
                   const Absorbed& absorbed) override;
  void enter(const Model& model, const Plan& plan) override;
  RecordingPtr prepare(Backend& backend, const Stage& stage, std::span<const Command> commands) override;

 private:
  class Probe;

  struct OpenSpan {
    std::string name;
    std::int64_t start = 0;
    std::int64_t inner = 0;  ///< The time of the spans inside it.
  };

  struct Total {
    std::int64_t count = 0;
    std::int64_t time = 0;
  };

  /// Nanoseconds since the start.
  std::int64_t now() const;
  Total& total(Activity activity) { return totals_[run_ > 0][static_cast<std::size_t>(activity)]; }
  void add_event(Profile::Event event);
  int launch_id(const Step& step, std::size_t position, const Backend& backend);
  void note_fallbacks(const Stage& stage, const Backend& backend);
  void note_timings(std::size_t device, std::span<const int> launches, const Timings& timings,
                    std::int64_t start, std::int64_t waited);
  void note_memory(const std::string& device, std::int64_t change);
  void finish_parts();
  void finish_launches();

  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  Profile profile_;
  int run_ = 0;
  std::int64_t run_start_ = 0;
  std::vector<OpenSpan> open_;
  /// For the first run, and for all the warm ones.
  std::array<std::array<Total, static_cast<std::size_t>(Activity::remainder) + 1>, 2> totals_{};
  std::array<std::int64_t, 2> wall_{};
  std::int64_t dropped_events_ = 0;

  const Model* model_ = nullptr;
  const Plan* plan_ = nullptr;
  std::map<const Node*, std::vector<std::string>> folded_;
  std::map<std::string, int> launch_ids_;
  std::vector<std::vector<std::int64_t>> durations_;  ///< Of each launch, in the warm runs.

  std::vector<BackendPtr> backends_;
  std::set<std::uint64_t> live_buffers_;
  std::map<std::string, std::int64_t> bytes_in_use_;
  std::map<std::string, std::int64_t> peak_bytes_;
};

}  // namespace anygpu::detail

#include "tune/task.hpp"

#include <algorithm>

namespace anygpu::detail {
namespace {

// A variant must take at most this fraction of the best time, in every round, or noise would pick the
// winners.
constexpr double required_ratio = 0.93;
constexpr int timing_rounds = 2;

// A round takes samples until it has lasted this long, within these limits on their number.
constexpr double round_seconds = 0.03;
constexpr std::size_t fewest_samples = 3;
constexpr std::size_t most_samples = 51;
/// A variant that is so many times slower than the best is not worth even the fewest samples.
constexpr double hopeless_ratio = 3;

double median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// The median time of each. They run in turn, so that a busy spell of the machine slows both.
std::pair<double, double> time_interleaved(Microbenchmark::Variant& best, Microbenchmark::Variant& other,
                                           const TuningTask::Stopwatch& stopwatch) {
  std::vector<double> best_times;
  std::vector<double> other_times;
  double spent = 0;
  while (best_times.size() < fewest_samples || (spent < round_seconds && best_times.size() < most_samples)) {
    spent += best_times.emplace_back(stopwatch(best));
    spent += other_times.emplace_back(stopwatch(other));
    if (spent > round_seconds && other_times.back() > hopeless_ratio * best_times.back()) break;
  }
  return {median_of(best_times), median_of(other_times)};
}

}  // namespace

TuningTask::TuningTask(std::string signature, const Instruction& instruction, const Function& owner,
                       const BackendPtr& backend, Stopwatch stopwatch)
    : result_{.signature = std::move(signature), .winner = std::string(default_candidate)},
      benchmark_(instruction, owner, backend),
      stopwatch_(std::move(stopwatch)) {}

bool TuningTask::try_candidate(std::string_view name, const Target& target) {
  auto variant = std::make_unique<Microbenchmark::Variant>(benchmark_, target);
  if (!fingerprints_.insert(variant->fingerprint()).second) return true;
  if (!variant->is_correct()) return false;
  ++result_.tried;
  if (best_) {
    const std::optional<double> ratio = relative_time_if_faster(*variant);
    if (!ratio) return true;
    result_.best_seconds *= *ratio;
  } else {
    result_.default_seconds = result_.best_seconds = stopwatch_(*variant);
  }
  best_ = std::move(variant);
  result_.winner = name;
  return true;
}

std::optional<double> TuningTask::relative_time_if_faster(Microbenchmark::Variant& variant) {
  double ratio = 1;
  for (int round = 0; round < timing_rounds; ++round) {
    const auto [best_time, own_time] = time_interleaved(*best_, variant, stopwatch_);
    // This median is a better figure for the default than its first, single run.
    if (result_.winner == default_candidate) result_.default_seconds = result_.best_seconds = best_time;
    ratio = own_time / best_time;
    if (ratio > required_ratio) return std::nullopt;
  }
  return ratio;
}

}  // namespace anygpu::detail

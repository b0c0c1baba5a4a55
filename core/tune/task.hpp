#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "tune/microbenchmark.hpp"
#include "tune/tune.hpp"

namespace anygpu::detail {

/// Stands for the device's own tuning, in the place of a candidate's name.
inline constexpr std::string_view default_candidate = "default";

/// The search for the fastest variant of the instructions that share one signature.
class TuningTask {
 public:
  /// Gives the seconds of one run. Tests put a script in the clock's place.
  using Stopwatch = std::function<double(Microbenchmark::Variant&)>;

  TuningTask(std::string signature, const Instruction& instruction, const Function& owner,
             const BackendPtr& backend, Stopwatch stopwatch = &Microbenchmark::Variant::seconds);

  void count_use() { ++result_.uses; }

  /// Makes the candidate the winner if it is clearly faster than the best so far. Returns false if its result
  /// is wrong. A candidate that does the same work as an earlier one is skipped.
  bool try_candidate(std::string_view name, const Target& target);

  const TuneReport::Result& result() const { return result_; }

 private:
  /// The variant's time as a fraction of the best one's, unless it is not clearly less.
  std::optional<double> relative_time_if_faster(Microbenchmark::Variant& variant);

  TuneReport::Result result_;
  Microbenchmark benchmark_;
  Stopwatch stopwatch_;
  std::set<std::string> fingerprints_;
  std::unique_ptr<Microbenchmark::Variant> best_;
};

}  // namespace anygpu::detail

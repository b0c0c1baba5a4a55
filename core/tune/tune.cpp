#include "tune/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <list>

#include "api/access.hpp"
#include "api/executor.hpp"
#include "api/guard.hpp"
#include "api/options.hpp"
#include "runtime/registry.hpp"
#include "runtime/self_test.hpp"
#include "select/candidates.hpp"
#include "select/tuning_file.hpp"
#include "tune/task.hpp"

namespace anygpu::detail {
namespace {

class Tuner {
 public:
  Tuner(const SessionOptions& options, double budget_seconds,
        std::function<void(const std::string&)> on_progress)
      : budget_seconds_(budget_seconds),
        on_progress_(std::move(on_progress)),
        options_(checked_options(options)),
        backends_(
            open_preferred(options_.device, options_.fallback, options_.device_options, options_.on_warning)),
        default_target_(checked_target(backends_[0], options_)) {
    const TuningFile file = read_tuning_file();
    file.save();  // A folder that cannot be written should fail now, not after the whole budget.
    file.apply_to(default_target_);
    default_target_.winners.clear();
  }

  /// Makes a task for each signature that the graph runs on the preferred device.
  void collect_tasks(const Graph& graph, const NamedData& inputs) {
    Executor executor(Access::model(graph), backends_, options_);
    executor.visit_plans(inputs, [&](const Model&, const Plan& plan) {
      for (const Instruction& instruction : plan.function.instructions) {
        if (instruction.device == 0) add_use(instruction, plan.function);
      }
    });
  }

  /// Returns false if the budget ran out first.
  bool search() {
    const std::vector<Candidate> candidates = candidates_for(default_target_.capabilities);
    if (!try_on_all_tasks(default_candidate, default_target_)) return false;
    // The budget goes first to the tasks that cost the model most.
    const auto cost = [](const TuningTask& task) { return task.result().uses * task.result().best_seconds; };
    tasks_.sort([&](const TuningTask& a, const TuningTask& b) { return cost(a) > cost(b); });
    return std::ranges::all_of(candidates, [&](const Candidate& candidate) {
      Target target = default_target_;
      candidate.apply(target.tuning);
      return try_on_all_tasks(candidate.name, target);
    });
  }

  /// An earlier winner stays, unless this search found another or was complete.
  TuneReport store(bool is_complete) const {
    TuningFile file = read_tuning_file();  // Another process may have changed it during the search.
    std::vector<TuneReport::Result> results;
    for (const TuningTask& task : tasks_) {
      const TuneReport::Result& result = task.result();
      if (result.winner != default_candidate) {
        file.winners[result.signature] = result.winner;
      } else if (is_complete) {
        file.winners.erase(result.signature);
      }
      if (result.tried > 0) results.push_back(result);
    }
    file.save();
    return {backends_[0]->id(), file.path(), is_complete, std::move(results), rejections_};
  }

 private:
  using Clock = std::chrono::steady_clock;

  TuningFile read_tuning_file() const {
    return {options_.device_options.cache_dir, default_target_.capabilities.info};
  }

  double seconds_left() const {
    return budget_seconds_ - std::chrono::duration<double>(Clock::now() - start_).count();
  }

  void add_use(const Instruction& instruction, const Function& owner) {
    const std::string signature = signature_of(instruction, owner, default_target_.tuning);
    if (signature.empty()) return;
    auto task = std::ranges::find_if(
        tasks_, [&](const TuningTask& known) { return known.result().signature == signature; });
    if (task == tasks_.end()) task = tasks_.emplace(task, signature, instruction, owner, backends_[0]);
    task->count_use();
  }

  /// Returns false if the budget ran out first.
  bool try_on_all_tasks(std::string_view candidate, const Target& target) {
    for (TuningTask& task : tasks_) {
      const double left = seconds_left();
      if (left <= 0) return false;
      if (on_progress_) on_progress_(fmt::format("trying {}, {:.0f} s left", candidate, left));
      const auto reject = [&](const char* reason) {
        rejections_.push_back({std::string(candidate), task.result().signature, reason});
      };
      try {
        if (!task.try_candidate(candidate, target)) reject("its result differs from the host's");
      } catch (const UnsupportedError&) {
        continue;  // The candidate does not fit this shape.
      } catch (const CompileError& error) {
        reject(error.what());
      }
    }
    return true;
  }

  Clock::time_point start_ = Clock::now();
  double budget_seconds_;
  std::function<void(const std::string&)> on_progress_;
  SessionOptions options_;
  std::vector<BackendPtr> backends_;
  Target default_target_;
  std::list<TuningTask> tasks_;  ///< A list, since a task's variants refer to it and it must not move.
  std::vector<TuneReport::Rejection> rejections_;
};

}  // namespace

TuneReport tune(const Graph& graph, const NamedData& inputs, const SessionOptions& options,
                double budget_seconds, const std::function<void(const std::string&)>& on_progress) {
  return guarding_memory([&] {
    Tuner tuner(options, budget_seconds, on_progress);
    tuner.collect_tasks(graph, inputs);
    return tuner.store(tuner.search());
  });
}

}  // namespace anygpu::detail

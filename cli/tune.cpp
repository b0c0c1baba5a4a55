#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <list>

#include "api/access.hpp"
#include "api/executor.hpp"
#include "inputs.hpp"
#include "report.hpp"
#include "runtime/registry.hpp"
#include "select/candidates.hpp"
#include "select/tuning_file.hpp"
#include "terminal.hpp"
#include "trial.hpp"

namespace anygpu::cli {
namespace {

using namespace detail;
using Clock = std::chrono::steady_clock;

/// A challenger must be so much faster, and twice in a row, or noise would pick the winners.
constexpr double margin = 0.93;

/// The medians of runs in turn, so that slow spells hit both.
std::pair<double, double> race(Trial::Entrant& holder, Trial::Entrant& challenger) {
  std::array<std::vector<double>, 2> times;
  for (double spent = 0; times[0].size() < 3 || (spent < 0.03 && times[0].size() < 51);) {
    spent += times[0].emplace_back(holder.seconds()) + times[1].emplace_back(challenger.seconds());
    if (times[1].back() > 3 * times[0].back() && spent > 0.03) break;
  }
  for (std::vector<double>& each : times) std::ranges::sort(each);
  return {times[0][times[0].size() / 2], times[1][times[1].size() / 2]};
}

/// One signature, and the best tuning for it so far.
class Contest {
 public:
  Contest(std::string signature, const Instruction& instruction, const Function& owner,
          const BackendPtr& backend)
      : signature(std::move(signature)), trial_(instruction, owner, backend) {}

  /// Tells whether the entrant was new and gave a wrong result.
  bool is_wrong_with(const Target& target, const std::string& name) {
    auto entrant = std::make_unique<Trial::Entrant>(trial_, target);
    if (!seen_.insert(entrant->fingerprint()).second) return false;
    if (!entrant->is_right()) return true;
    ++tried;
    for (int round = 0; best_ && round < 2; ++round) {
      const auto [held, challenged] = race(*best_, *entrant);
      if (winner.empty()) default_seconds = best_seconds = held;
      if (challenged > margin * held) return false;
      if (round == 1) best_seconds *= challenged / held;
    }
    if (!best_) default_seconds = best_seconds = entrant->seconds();
    best_ = std::move(entrant);
    winner = name;
    return false;
  }

  std::string signature;
  std::string winner;  ///< Empty for the device's own tuning.
  int uses = 0;
  int tried = 0;
  double default_seconds = 0;
  double best_seconds = 0;

 private:
  Trial trial_;
  std::set<std::string> seen_;
  std::unique_ptr<Trial::Entrant> best_;
};

class Tuner {
 public:
  explicit Tuner(const Arguments& arguments)
      : deadline_(Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                     std::chrono::duration<double>(arguments.budget))),
        options_(arguments.session),
        backends_(
            open_preferred(options_.device, options_.fallback, options_.device_options, options_.on_warning)),
        file_(options_.device_options.cache_dir, backends_[0]->capabilities().info),
        own_{backends_[0]->capabilities()} {
    file_.save();  // A folder that cannot be written should not cost the whole budget.
    own_.tuning.f16_storage = options_.precision == "f16" && !own_.capabilities.takes_primitives;
    file_.apply_to(own_);
    own_.winners.clear();
  }

  void collect(const Graph& graph, const NamedTensors& inputs) {
    Executor(Access::model(graph), backends_, options_)
        .visit_plans({inputs.begin(), inputs.end()}, [&](const Model&, const Plan& plan) {
          for (const Instruction& instruction : plan.function.instructions) {
            const std::string signature = signature_of(instruction, plan.function, own_.tuning);
            if (instruction.device != 0 || signature.empty()) continue;
            const auto known = std::ranges::find(contests_, signature, &Contest::signature);
            ++(known != contests_.end()
                   ? *known
                   : contests_.emplace_back(signature, instruction, plan.function, backends_[0]))
                  .uses;
          }
        });
  }

  /// False if the budget ran out first.
  bool search() {
    const std::vector<Candidate> candidates = candidates_for(own_.capabilities);
    if (!try_everywhere(own_, "")) return false;
    contests_.sort(
        [](const Contest& a, const Contest& b) { return a.uses * a.best_seconds > b.uses * b.best_seconds; });
    return std::ranges::all_of(candidates, [&](const Candidate& candidate) {
      Target target = own_;
      candidate.apply(target.tuning);
      return try_everywhere(target, candidate.name);
    });
  }

  /// An earlier winner stays unless this search was whole or found another.
  Json store(bool is_complete) {
    Json records = Json::array();
    file_ = TuningFile(options_.device_options.cache_dir, own_.capabilities.info);
    for (const Contest& contest : contests_) {
      if (!contest.winner.empty()) file_.winners[contest.signature] = contest.winner;
      if (contest.winner.empty() && is_complete) file_.winners.erase(contest.signature);
      if (contest.tried == 0) continue;
      records.push_back({{"work", contest.signature},
                         {"uses", contest.uses},
                         {"tried", contest.tried},
                         {"winner", contest.winner.empty() ? "default" : contest.winner},
                         {"default_ms", contest.default_seconds * 1e3},
                         {"best_ms", contest.best_seconds * 1e3}});
    }
    file_.save();
    return {{"device", backends_[0]->id()},
            {"file", file_.path().string()},
            {"complete", is_complete},
            {"rejected", rejected_},
            {"results", records}};
  }

 private:
  bool try_everywhere(const Target& target, const std::string& name) {
    for (Contest& contest : contests_) {
      const std::chrono::duration<double> left = deadline_ - Clock::now();
      if (left.count() <= 0) return false;
      const std::string shown = name.empty() ? "default" : name;
      show_progress(fmt::format("trying {}, {:.0f} s left", shown, left.count()));
      const auto reject = [&](std::string_view reason) {
        rejected_.push_back({{"candidate", shown}, {"work", contest.signature}, {"reason", reason}});
      };
      try {
        if (contest.is_wrong_with(target, name)) reject("its result differs from the host's");
      } catch (const UnsupportedError&) {
        continue;  // It does not fit this shape.
      } catch (const CompileError& error) {
        reject(error.what());
      }
    }
    return true;
  }

  Clock::time_point deadline_;
  SessionOptions options_;
  std::vector<BackendPtr> backends_;
  TuningFile file_;
  Target own_;
  std::list<Contest> contests_;
  Json rejected_ = Json::array();
};

}  // namespace

void tune_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model);
  const NamedTensors inputs = given_or_random_inputs(graph, arguments);
  Tuner tuner(arguments);
  tuner.collect(graph, inputs);
  const Json report = tuner.store(tuner.search());
  show_progress("");
  if (arguments.json) return print_json(report);
  print_records(report["results"]);
  if (!report["rejected"].empty()) fmt::print("\n");
  print_records(report["rejected"]);
  fmt::print("\n{}The results are in {}\n",
             report["complete"] ? "" : "The budget ran out before all candidates were tried. ",
             printable(report["file"].get<std::string>()));
}

}  // namespace anygpu::cli

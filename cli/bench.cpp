#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>

#include "api/tensors.hpp"
#include "decoders.hpp"
#include "inputs.hpp"
#include "records.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

/// After so many, a decoder goes back to its prompt.
constexpr int generated_tokens = 128;
constexpr int timed_prompts = 3;

/// Times runs, with the upload of the inputs and the download of the outputs.
class Timer {
 public:
  template <class Run>
  double milliseconds_of(Run run) {
    const auto start = std::chrono::steady_clock::now();
    for (const Data& output : run()) detail::download_and_discard(output, downloaded_);
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }

  /// `prepare` comes before each run, and is not timed.
  template <class Run, class Prepare>
  std::vector<double> sorted_times(std::string_view what, int count, Run run, Prepare prepare) {
    std::vector<double> times;
    for (int i = 0; i < count; ++i) {
      show_progress(fmt::format("{} {} of {}", what, i + 1, count));
      prepare();
      times.push_back(milliseconds_of(run));
    }
    show_progress("");
    std::ranges::sort(times);
    return times;
  }

 private:
  std::vector<std::byte> downloaded_;
};

double median_of(const std::vector<double>& sorted) {
  return (sorted[sorted.size() / 2] + sorted[(sorted.size() - 1) / 2]) / 2;
}

void print_times(const Session& session, double first, const std::vector<double>& times, const Json& speeds,
                 bool as_json) {
  const Device device = session.device();
  Json record{{"device", device.info().id},    {"runs", times.size()},    {"first_ms", first},
              {"median_ms", median_of(times)}, {"min_ms", times.front()}, {"max_ms", times.back()}};
  record.update(speeds);
  record["name"] = device.info().name;
  as_json ? print_json(record) : print_records(Json::array({record}));
}

NamedData as_data(const NamedTensors& inputs) { return {inputs.begin(), inputs.end()}; }

void bench_runs(const Graph& graph, const Arguments& arguments) {
  const NamedData inputs = as_data(given_or_random_inputs(graph, arguments));
  Session session(graph, arguments.session);
  const auto run = [&] { return session.run_data(inputs); };
  Timer timer;
  show_progress("compiling...");
  const double first = timer.milliseconds_of(run);
  print_times(session, first, timer.sorted_times("run", arguments.runs.value_or(usual_runs), run, [] {}),
              Json::object(), arguments.json);
}

void bench_decoding(const Graph& graph, const Arguments& arguments, std::int64_t length) {
  const NamedData prompt = as_data(random_tokens(graph, length));
  const NamedData token = as_data(random_tokens(graph, 1));
  Session session(graph, arguments.session);
  State state = session.new_state();
  const auto read_prompt = [&] { return session.run_data(prompt, state); };
  const auto generate = [&] { return session.run_data(token, state); };
  Timer timer;
  show_progress("compiling...");
  const double first = timer.milliseconds_of(read_prompt);
  timer.milliseconds_of(generate);
  const std::vector<double> prompts =
      timer.sorted_times("prompt", timed_prompts, read_prompt, [&] { state.truncate(0); });
  const std::vector<double> tokens =
      timer.sorted_times("token", arguments.runs.value_or(generated_tokens), generate, [&] {
        if (state.length() == length + generated_tokens) state.truncate(length);
      });
  const double mean = std::accumulate(tokens.begin(), tokens.end(), 0.0) / static_cast<double>(tokens.size());
  const Json speeds{{"prompt_tokens_per_s", 1e3 * static_cast<double>(length) / median_of(prompts)},
                    {"generated_tokens_per_s", 1e3 / mean}};
  print_times(session, first, tokens, speeds, arguments.json);
}

}  // namespace

void bench_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model, load_options(arguments));
  if (!measured_as_decoder(graph, arguments,
                           [&](std::int64_t prompt) { bench_decoding(graph, arguments, prompt); }))
    bench_runs(graph, arguments);
}

}  // namespace anygpu::cli

#include <fmt/format.h>

#include "api/access.hpp"
#include "api/executor.hpp"
#include "api/guard.hpp"
#include "api/tensors.hpp"
#include "base/fail.hpp"
#include "os/paths.hpp"
#include "profile/ceilings.hpp"
#include "profile/recorder.hpp"

namespace anygpu {

using namespace detail;

namespace {

constexpr int most_runs = 10'000;

/// Empty unless the model is a decoder, and the inputs leave out its caches.
std::optional<State> state_for(Session& session, const NamedData& inputs, Index past_tokens) {
  const auto ids = inputs.find("input_ids");
  const Tensor* const tokens = ids == inputs.end() ? nullptr : std::get_if<Tensor>(&ids->second);
  const bool is_decoder = Access::executor(session).lacks_caches(inputs);
  if (past_tokens < 0 || (past_tokens > 0 && (!is_decoder || !tokens || tokens->shape().size() != 2)))
    fail<InputError>(
        "past tokens must be 0 or more, and need a decoder that is given 'input_ids' and no caches");
  if (!is_decoder) return std::nullopt;
  if (past_tokens == 0) return session.new_state();
  // Work is counted for the longest cache that a plan serves, so there must be no room to spare.
  State state = session.new_state({.capacity = std::min(past_tokens, max_elements) + tokens->shape()[1]});
  const Datum prompt =
      guarding_memory([&] { return Datum::zeros(tokens->type(), {tokens->shape()[0], past_tokens}); });
  session.run_data({{ids->first, tensor_of(prompt)}}, state);
  return state;
}

void run_once(Session& session, const NamedData& inputs, std::optional<State>& state,
              std::vector<std::byte>& downloaded) {
  const Index length = state ? state->length() : 0;
  for (const Data& data : state ? session.run_data(inputs, *state) : session.run_data(inputs)) {
    const Span span(Activity::download);
    download_and_discard(data, downloaded);
  }
  if (state) state->truncate(length);
}

template <class Action>
auto timed(Activity activity, Action action) {
  const Span span(activity);
  return action();
}

template <class Load>
Profile measure_loaded(Load load, const NamedData& inputs, const ProfileOptions& options) {
  if (options.runs < 1 || options.runs > most_runs)
    fail<InputError>("a profile takes from 1 to {} runs, not {}", most_runs, options.runs);
  const auto report = [&](const std::string& status) {
    if (options.on_progress) options.on_progress(status);
  };
  std::vector<std::string> warnings;
  SessionOptions session_options = options.session;
  session_options.on_warning = [&](const std::string& message) {
    warnings.push_back(message);
    if (options.session.on_warning) options.session.on_warning(message);
  };

  report("compiling...");
  Recorder recorder;
  {
    const ListenerScope scope(&recorder);
    const Graph graph = timed(Activity::load, load);
    Session session = timed(Activity::open, [&] { return Session(graph, session_options); });
    recorder.note_device(*Access::backend(session.device()));
    std::optional<State> state = state_for(session, inputs, options.past_tokens);
    std::vector<std::byte> downloaded;
    for (int run = 0; run <= options.runs; ++run) {
      if (run > 0 && options.on_progress)
        timed(Activity::profiling, [&] { report(fmt::format("run {} of {}", run, options.runs)); });
      run_once(session, inputs, state, downloaded);
      recorder.next_run();
    }
  }

  const std::vector<BackendPtr> backends = recorder.backends();
  Profile profile = std::move(recorder).finish();
  profile.warnings.insert(profile.warnings.begin(), warnings.begin(), warnings.end());
  for (std::size_t i = 0; i < backends.size(); ++i) {
    Profile::Device& device = profile.devices[i];
    report(fmt::format("finding the ceilings of {}...", device.id));
    device.ceilings = ceilings_of(*backends[i], options.session.device_options, options.remeasure);
    for (Profile::Launch& launch : profile.launches) {
      if (launch.device == device.id) rate(launch, device.ceilings);
    }
  }
  return profile;
}

}  // namespace

Profile Profile::measure(const std::filesystem::path& model, const NamedData& inputs,
                         const ProfileOptions& options) {
  Profile profile = measure_loaded([&] { return Graph::load(model, options.load); }, inputs, options);
  profile.model = detail::os::text_of(model.filename());
  return profile;
}

Profile Profile::measure(const Graph& graph, const NamedData& inputs, const ProfileOptions& options) {
  return measure_loaded([&] { return graph; }, inputs, options);
}

}  // namespace anygpu

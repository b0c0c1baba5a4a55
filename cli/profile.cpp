#include <fmt/format.h>

#include "decoders.hpp"
#include "files.hpp"
#include "inputs.hpp"
#include "profile_text.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

Profile measured_profile(const Arguments& arguments) {
  ProfileOptions options{arguments.session, arguments.runs.value_or(usual_runs), arguments.profile.remeasure,
                         show_progress};
  options.session.on_warning = nullptr;
  options.load = load_options(arguments);
  const Graph graph = Graph::load(arguments.model, options.load);
  Profile profile;
  const auto measure = [&](const NamedTensors& inputs, std::int64_t past_tokens) {
    options.past_tokens = past_tokens;
    profile = Profile::measure(arguments.model, {inputs.begin(), inputs.end()}, options);
  };
  if (!measured_as_decoder(graph, arguments,
                           [&](std::int64_t prompt) { measure(random_tokens(graph, 1), prompt); }))
    measure(given_or_random_inputs(graph, arguments), 0);
  return profile;
}

}  // namespace

void profile_command(const Arguments& arguments) {
  const ProfileArguments& options = arguments.profile;
  const Profile profile = measured_profile(arguments);
  show_progress("");
  for (const std::string& warning : profile.warnings) print_message("warning", warning);

  // Printed first, so that a wrong path does not cost the measurement.
  fmt::print("{}", arguments.json ? profile.json() + '\n' : profile_text(profile, options.top));
  if (options.save) write_file(*options.save, profile.json());
  if (options.trace) write_file(*options.trace, profile.trace());
  if (options.html) write_file(*options.html, profile.html());
}

}  // namespace anygpu::cli

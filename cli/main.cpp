#include <array>

#include <CLI/CLI.hpp>

#include "arguments.hpp"
#include "conform/conform.hpp"
#include "os/environment.hpp"
#include "os/paths.hpp"
#include "report_worker.hpp"
#include "terminal.hpp"

namespace anygpu::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& summary,
                      Arguments& arguments, void (*action)(const Arguments&)) {
  CLI::App& command = *app.add_subcommand(name, summary);
  command.add_flag("--json", arguments.json, "Print JSON instead of tables");
  command.callback([&arguments, action] { action(arguments); });
  return command;
}

/// The parser would take the text to be in Windows' code page.
template <class Path>
CLI::Option* add_path_option(CLI::App& command, const std::string& name, Path& path,
                             const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&path](const std::string& text) { path = detail::os::path_of(text); }, help);
}

void add_device_option(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--device", arguments.session.device,
                  "auto, opencl[:N], vulkan[:N], host, or a comma-separated order")
      ->capture_default_str();
}

void add_conform_options(CLI::App& command, Arguments& arguments) {
  ConformArguments& options = arguments.conform;
  add_device_option(command, arguments);
  command.add_flag("--no-fallback")->description("Changes nothing: conform never falls back");
  command.add_flag("--list", options.list, "Name the cases without running them");
  command.add_option("--filter", options.filters,
                     "Only cases whose names match, with * and ?; may be repeated");
  command.add_option("--shard", options.shard, "Only the Ith of N equal shares")
      ->delimiter('/')
      ->type_name("I/N");
  command.add_option("--seed", options.seed, "Seed of the random inputs")->capture_default_str();
  command.add_option("--timeout", options.timeout, "Seconds after which a case fails")
      ->check(CLI::Range(1e-6, 1e6))
      ->capture_default_str();
  add_path_option(command, "--expected-failures", options.expected_failures,
                  "A file of names or patterns, one to a line");
  add_path_option(command, "--junit", options.junit, "Also write JUnit XML to this file");
  add_path_option(command, "--dump", options.dump,
                  "Keep the kernel sources and inputs of failing cases in this folder");
  command.add_flag("--strict", options.strict,
                   "Turn off every cache and workaround that could hide a driver fault");
}

void add_model_options(CLI::App& command, Arguments& arguments) {
  add_path_option(command, "MODEL", arguments.model, "An ONNX, GGUF, TFLite, .rten or oneDNN Graph file")
      ->required();
  command.add_option("--signature", arguments.signature, "The signature of a TFLite model to use")
      ->type_name("NAME");
  command.add_option("--input-shape", arguments.input_shapes, "Replaces a shape that the model fixes")
      ->type_name("NAME=1x128")
      ->allow_extra_args(false);
  command.add_flag("--single-rounding", arguments.session.single_rounding,
                   "Round once in fixed-point rescaling, instead of twice");
  command
      .add_option("--max-loop-iterations", arguments.session.max_loop_iterations,
                  "Fail if a Loop takes more iterations than this")
      ->check(CLI::NonNegativeNumber);
  add_device_option(command, arguments);
  command.add_flag_callback(
      "--no-fallback", [&] { arguments.session.fallback = false; },
      "Fail if the first device cannot run everything");
  command
      .add_option("--threads", arguments.session.device_options.threads,
                  "Threads of the host device; default: one for each core but the little ones")
      ->check(CLI::Range(0, 1024));
  command.add_flag("--low-priority", arguments.session.device_options.low_priority,
                   "Let other work on the GPU go first");
  command.add_flag_callback(
      "--no-self-test", [&] { arguments.session.device_options.self_test = false; },
      "Trust a new driver without checking it");
  command
      .add_option("--precision", arguments.session.precision,
                  "f16 stores the inputs of matrix multiplications and convolutions as float16; "
                  "f16-math also multiplies in it")
      ->check(CLI::IsMember({"f32", "f16", "f16-math"}));
  command
      .add_option("--input", arguments.inputs,
                  "A .npy, .pb, PNG, JPEG or BMP file; NAME= is optional for a model's only input")
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
  command
      .add_option("--shape", arguments.shapes,
                  "The shape of an image or generated input whose sizes are not fixed")
      ->type_name("NAME=1x128")
      ->allow_extra_args(false);
  command.add_option("--scale", arguments.scaling.scale,
                     "Images become (pixel * scale - mean) / std; default 1/255");
  command.add_option("--mean", arguments.scaling.mean, "One value, or R,G,B; default 0")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--std,--deviation", arguments.scaling.deviation, "One value, or R,G,B; default 1")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_prompt_option(CLI::App& command, Arguments& arguments, const std::string& help) {
  command.add_option("--prompt", arguments.prompt, help)
      ->check(CLI::Range(1, 1'000'000))
      ->type_name("TOKENS");
}

void add_profile_commands(CLI::App& app, Arguments& arguments) {
  ProfileArguments& options = arguments.profile;
  CLI::App& profile =
      add_command(app, "profile", "Show where a model's time goes", arguments, profile_command);
  add_model_options(profile, arguments);
  profile.add_option("--runs", arguments.runs, "Warm runs to time; default 20")->check(CLI::Range(1, 10'000));
  add_prompt_option(profile, arguments,
                    "For a decoder: the tokens before the one that is profiled; default 128");
  add_path_option(profile, "--trace", options.trace, "Write a Chrome trace, for Perfetto")->type_name("FILE");
  add_path_option(profile, "--html", options.html, "Write one self-contained page")->type_name("FILE");
  add_path_option(profile, "--save", options.save, "Write the profile as JSON, for `compare`")
      ->type_name("FILE");
  profile.add_flag("--remeasure", options.remeasure, "Measure the device's ceilings even if they are cached");

  CLI::App& compare =
      add_command(app, "compare", "Compare two saved profiles, node by node", arguments, compare_command);
  add_path_option(compare, "BEFORE", options.before, "A file from `profile --save`")->required();
  add_path_option(compare, "AFTER", options.after, "A second such file")->required();
  for (CLI::App* command : {&profile, &compare}) {
    command->add_option("--top", options.top, "Rows to print; 0 for all")
        ->check(CLI::Range(0, 1'000'000))
        ->capture_default_str();
  }
}

void add_report_command(CLI::App& app, Arguments& arguments) {
  ReportArguments& options = arguments.report;
  CLI::App& report =
      *app.add_subcommand("report", "Test and time this machine's GPUs, and write a file for a bug report");
  report.callback([&arguments] { report_command(arguments); });
  report.add_option_function<std::vector<std::string>>(
      "MODEL",
      [&options](const std::vector<std::string>& names) {
        for (const std::string& name : names) {
          std::error_code ignored;
          if (!is_regular_file(options.models.emplace_back(detail::os::path_of(name)), ignored))
            throw CLI::ValidationError("MODEL", "there is no file named " + name);
        }
      },
      "Models to check and profile as well, on random inputs");
  report.add_option("--device", options.devices, "Only these; default: every OpenCL and Vulkan device")
      ->delimiter(',')
      ->allow_extra_args(false);
  report
      .add_option("--filter", arguments.conform.filters,
                  "Only conformance cases whose names match; may be repeated")
      ->allow_extra_args(false);
  report.add_option("--budget", options.budget, "Seconds after which nothing new is started")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();
  add_path_option(report, "--output", options.output, "The file to write; default anygpu-report.txt")
      ->type_name("FILE");
}

int dispatch(const std::vector<std::string>& words) {
  Arguments arguments;
  arguments.session.on_warning = [](const std::string& message) { print_message("warning", message); };
  CLI::App app("Runs neural networks on any GPU that has an OpenCL or Vulkan driver.", "anygpu");
  app.set_version_flag("--version", std::string(version()));
  app.require_subcommand(1);

  add_command(app, "devices", "List the devices", arguments, devices_command);

  CLI::App& run = add_command(app, "run", "Run a model once", arguments, run_command);
  add_model_options(run, arguments);
  add_path_option(run, "--output-dir", arguments.output_dir, "Write one .npy for each output here");
  add_path_option(run, "--labels", arguments.labels, "Class names, one to a line: print the top five");

  CLI::App& bench = add_command(app, "bench", "Time a model, on seeded random inputs unless given", arguments,
                                bench_command);
  add_model_options(bench, arguments);
  bench.add_option("--runs", arguments.runs, "Warm runs to time; default 20, or 128 tokens of a decoder")
      ->check(CLI::Range(1, 1'000'000));
  add_prompt_option(bench, arguments, "For a decoder: the tokens in its prompt; default 128");

  add_profile_commands(app, arguments);

  add_model_options(add_command(app, "inspect", "Show inputs, outputs and where each node runs", arguments,
                                inspect_command),
                    arguments);

  CLI::App& check = add_command(app, "check", "Find the first node where a device and the host differ",
                                arguments, check_command);
  add_model_options(check, arguments);
  check
      .add_option(
          "--tolerance", arguments.tolerance,
          "The largest relative L2 error that counts as agreement; default 1e-4, or 2e-2 with f16-math")
      ->check(CLI::NonNegativeNumber);

  CLI::App& tune =
      add_command(app, "tune", "Find and keep the fastest variants for a model", arguments, tune_command);
  add_model_options(tune, arguments);
  tune.add_option("--budget", arguments.budget, "Seconds after which no new candidate is tried")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();

  CLI::App& ops = add_command(app, "ops", "Show which op kinds a device runs", arguments, ops_command);
  add_device_option(ops, arguments);
  ops.add_flag("--no-fallback")->description("Changes nothing: ops always reports what would fall back");
  add_conform_options(add_command(app, "conform", "Check every op and kernel variant on a device", arguments,
                                  conform_command),
                      arguments);
  add_report_command(app, arguments);
  try {
    app.parse(std::vector(words.rbegin(), words.rend() - 1));  // The parser takes them from the back.
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  }
}

}  // namespace
}  // namespace anygpu::cli

int main(int argc, char** argv) {
  using namespace anygpu::cli;
  try {
    const std::vector<std::string> words = anygpu::detail::os::program_arguments(argc, argv);
    anygpu::detail::os::serve_if_child(words,
                                       std::array{anygpu::detail::conform::child_work(), report_work()});
    return dispatch(words);
  } catch (const UsageError& error) {
    print_message("error", error.what());
    return exit_usage;
  } catch (const std::exception& error) {
    print_message("error", error.what());
    return exit_failure;
  }
}

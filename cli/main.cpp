#include <CLI/CLI.hpp>

#include "arguments.hpp"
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

void add_model_options(CLI::App& command, Arguments& arguments) {
  command.add_option("MODEL", arguments.model, "An ONNX file")->required();
  command
      .add_option("--device", arguments.session.device,
                  "auto, opencl[:N], vulkan[:N], host, or a comma-separated order")
      ->capture_default_str();
  command.add_flag_callback(
      "--no-fallback", [&] { arguments.session.fallback = false; },
      "Fail if the first device cannot run everything");
  command.add_option("--precision", arguments.session.precision, "Only f32 has kernels")
      ->check(CLI::IsMember({"f32", "f16"}));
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

int dispatch(int argc, char** argv) {
  Arguments arguments;
  arguments.session.on_warning = [](const std::string& message) { print_message("warning", message); };
  CLI::App app("Runs neural networks on any GPU that has an OpenCL or Vulkan driver.", "anygpu");
  app.set_version_flag("--version", std::string(version()));
  app.require_subcommand(1);

  add_command(app, "devices", "List the devices", arguments, devices_command);

  CLI::App& run = add_command(app, "run", "Run a model once", arguments, run_command);
  add_model_options(run, arguments);
  run.add_option("--output-dir", arguments.output_dir, "Write one .npy for each output here");
  run.add_option("--labels", arguments.labels, "Class names, one to a line: print the top five");

  CLI::App& bench = add_command(app, "bench", "Time a model, on seeded random inputs unless given", arguments,
                                bench_command);
  add_model_options(bench, arguments);
  bench.add_option("--runs", arguments.runs, "Warm runs to time")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();

  add_model_options(add_command(app, "inspect", "Show inputs, outputs and where each node runs", arguments,
                                inspect_command),
                    arguments);
  try {
    app.parse(argc, argv);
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
    return dispatch(argc, argv);
  } catch (const UsageError& error) {
    print_message("error", error.what());
    return exit_usage;
  } catch (const std::exception& error) {
    print_message("error", error.what());
    return exit_failure;
  }
}

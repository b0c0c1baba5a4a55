// libFuzzer's targets, of which ANYGPU_FUZZ_TARGET names one. Any exception but an Error is a finding.
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>

#include "anygpu/anygpu.hpp"
#include "base/shape.hpp"
#include "device/kernel_cache.hpp"
#include "formats/gguf_model.hpp"
#include "formats/onednn_json.hpp"
#include "formats/rten_model.hpp"
#include "formats/tflite_model.hpp"
#include "select/tuning_file.hpp"

namespace anygpu::detail {
namespace {

namespace fs = std::filesystem;

/// During a run, large requests fail as they would on a small machine. That keeps runs short.
thread_local std::size_t most_bytes = SIZE_MAX;

const fs::path& scratch() {
  static const fs::path folder = fs::temp_directory_path() / ("anygpu-fuzz-" + std::to_string(getpid()));
  fs::create_directories(folder);
  return folder;
}

Tensor input_for(const Port& port) {
  Shape shape;
  for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>()))
    shape.push_back(axis.size.value_or(2));
  if (element_count(shape) > 1 << 17) throw InputError("too large to be quick");
  std::vector<float> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>((i + 1) % 3);
  return launch(Device("host", {.threads = 1}), op::Cast{port.type.value_or(DataType::float32)},
                {{shape, values}});
}

void run_model(std::string_view bytes) {
  using Clock = std::chrono::steady_clock;
  LoadOptions options;
  if (is_tflite(bytes) && bytes.find("multiply") != std::string_view::npos)
    options.signature = "multiply";  // A seed has it.
  const Graph graph = Graph::parse(std::as_bytes(std::span(bytes)), options);
  graph.metadata();
  NamedData inputs;
  for (const Port& port : graph.inputs())
    inputs.emplace(port.name, port.is_sequence ? Data(std::vector{input_for(port)}) : input_for(port));
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(300);
  Session(graph, {.device = "host",
                  .device_options = {.cache_dir = "/dev/null", .threads = 1},
                  .max_loop_iterations = 8})
      .run_data(inputs, {[&] { return Clock::now() > deadline; }});
}

void load_array(std::string_view bytes) {
  std::ofstream(scratch() / "in", std::ios::binary) << bytes;
  launch(Device("host", {.threads = 1}), op::Cast{DataType::float64}, {Tensor::load(scratch() / "in")})
      .save(scratch() / "out");
}

/// The same bytes as a kernel, as the host's tuning results and as a saved profile.
void load_stored_files(std::string_view bytes) {
  const KernelCache cache(scratch());
  if (fs::is_empty(scratch())) cache.store("key", {});
  std::ofstream(fs::directory_iterator(scratch() / "kernels")->path(), std::ios::binary) << bytes;
  cache.load("key");

  const DeviceOptions options{.cache_dir = scratch(), .threads = 1};
  static const fs::path tuning = TuningFile(scratch(), Device("host", options).info()).path();
  fs::create_directories(tuning.parent_path());
  std::ofstream(tuning, std::ios::binary) << bytes;
  Graph graph;
  graph.add_output("y", graph.add(op::MatMul{}, {graph.add_input("x", DataType::float32, {2, 3}),
                                                 graph.add_constant({{3, 40}, std::vector(120, 1.F)})}));
  Session session(graph,
                  {.device = "host", .device_options = options, .on_warning = [](const std::string&) {}});
  if (session.run({{"x", Tensor({2, 3}, std::vector(6, 1.F))}})[0].values<float>() != std::vector(80, 3.F))
    std::abort();

  const Profile profile = Profile::parse(bytes);
  profile.html();
  profile.trace();
  profile.compare(profile);
}

struct FuzzTarget {
  bool (*takes)(std::string_view);
  void (*run)(std::string_view);
};

const FuzzTarget& chosen_target() {
  constexpr auto any = [](std::string_view) { return true; };
  static const std::map<std::string, FuzzTarget> targets{
      {"onnx", {any, run_model}},         {"tflite", {is_tflite, run_model}}, {"rten", {is_rten, run_model}},
      {"json", {is_json, run_model}},     {"gguf", {is_gguf, run_model}},     {"npy", {any, load_array}},
      {"cache", {any, load_stored_files}}};
  const char* name = std::getenv("ANYGPU_FUZZ_TARGET");
  return targets.at(name ? name : "");
}

}  // namespace
}  // namespace anygpu::detail

// The sanitizer's own would end the process instead of throwing.
void* operator new(std::size_t bytes) {
  void* memory = bytes <= anygpu::detail::most_bytes ? std::malloc(bytes) : nullptr;
  if (!memory) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const anygpu::detail::FuzzTarget& target = anygpu::detail::chosen_target();
  if (!target.takes({data, size})) return -1;
  anygpu::detail::most_bytes = std::size_t{16} << 20;
  try {
    target.run({data, size});
  } catch (const anygpu::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  anygpu::detail::most_bytes = SIZE_MAX;
  return 0;
}

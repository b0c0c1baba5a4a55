// A program written against the C++ API of release 532a576. It must keep compiling and passing unchanged.
// Usage: program MODEL.onnx SCRATCH_FOLDER
#include <algorithm>
#include <anygpu/anygpu.hpp>
#include <fstream>
#include <iostream>
#include <iterator>
#include <source_location>

namespace {

using namespace anygpu;
using Floats = std::vector<float>;

int failures = 0;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::cerr << "failed at line " << where.line() << '\n';
  ++failures;
}

template <class Kind>
bool throws(const auto& action) {
  static_assert(std::is_base_of_v<Error, Kind> && std::is_base_of_v<std::runtime_error, Error>);
  try {
    action();
  } catch (const Kind&) {
    return true;
  }
  return false;
}

SessionOptions on_host() {
  return {.device = "host",
          .fallback = false,
          .precision = "f32",
          .device_options = {.cache_dir = {}, .threads = 1, .low_priority = false, .self_test = true},
          .on_warning = [](const std::string&) { expect(false); },
          .max_loop_iterations = 10,
          .single_rounding = false};
}

void devices() {
  const DeviceList list = Device::list();
  const DeviceInfo& info = list.devices.back();
  expect(info.id == "host" && !info.name.empty() && !info.driver.empty() && !info.is_gpu);
  expect(info.has_int64 && info.has_float64 && info.max_buffer_bytes > 0 && info.max_group_size > 0);
  expect(list.problems.empty() && !version().empty());
  expect(throws<DeviceError>([] { return Device("opencl:99"); }));
}

void tensors(const std::filesystem::path& folder) {
  using enum DataType;
  for (const DataType type : {boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32,
                              float64, float16, bfloat16, int4, uint4, float8_e4m3, float8_e5m2})
    expect(size_of(type) > 0 && !name_of(type).empty());
  static_assert(data_type_of<std::int16_t>() == int16);

  const Floats values{1, -2};
  const Tensor tensor(float32, Shape{2}, std::as_bytes(std::span(values)));
  const Tensor there = tensor.to(Device("vulkan"));
  expect(there.device().info().id == "vulkan:0" && there.type() == float32 && there.element_count() == 2);
  there.save(folder / "tensor.npy");
  Floats loaded(2);
  Tensor::load(folder / "tensor.npy").read(float32, std::as_writable_bytes(std::span(loaded)));
  expect(loaded == values);
  expect(throws<InputError>([&] { return Tensor({3}, values); }));
}

void single_ops() {
  const Device host("host", DeviceOptions{});
  const Tensor x({2}, Floats{1, -2});
  expect(launch(host, op::Unary{op::Unary::relu}, {x}).values<float>() == Floats{1, 0});
  expect(launch_all(host, layer::Splitter{{{{0}, {1}}, {{1}, {1}}}}, {x})[1].values<float>() == Floats{-2});

  const Quantization quantization{.scales = {0.5F}, .zero_points = {10}, .axis = 0};
  const Tensor bytes = launch(host, Op(layer::Quantize{}).giving(DataType::uint8, quantization), {x});
  expect(bytes.values<std::uint8_t>() == std::vector<std::uint8_t>{12, 6} &&
         bytes.quantization() == quantization);
  const TensorType type{.type = DataType::uint8, .shape = {2}, .quantization = quantization};
  const auto add = op::BinaryArithmetic::derive(op::BinaryArithmetic::add, type, type, quantization,
                                                op::BinaryArithmetic::none);
  expect(launch(host, add, {bytes, bytes.quantized(quantization)}).values<std::uint8_t>() ==
         std::vector<std::uint8_t>{14, 2});

  expect(query_support(host, add, {type, type}).status == Support::supported);
  const auto [status, reason] = query_support(host, op::MatMul{}, {type});
  expect(status == Support::invalid && status != Support::unsupported && !reason.empty());
}

void built_graph() {
  Graph graph;
  const Graph::Value x = graph.add_input("x", DataType::float32, {Dimension("rows"), 2});
  const Graph::Value product =
      graph.add(op::MatMul{}, {x, graph.add_constant({{2, 1}, Floats{3, 4}})}, "dense");
  graph.add_output("y", graph.add_all(op::Unary{op::Unary::neg}, {product})[0]);
  const Port& port = graph.inputs()[0];
  const std::vector<Dimension> shape = port.shape.value_or(std::vector<Dimension>(2));
  expect(port.name == "x" && port.type == DataType::float32 && !port.is_sequence &&
         port.quantization.scales.empty());
  expect(to_string(shape) == "[rows, 2]" && shape[0].name == "rows" && shape[1].size == 2 &&
         graph.outputs()[0].name == "y");

  Session session(graph, on_host());
  const NamedTensors inputs{{"x", {{1, 2}, Floats{1, 2}}}};
  const NamedData data(inputs.begin(), inputs.end());
  expect(session.run(inputs)[0].values<float>() == Floats{-11});
  expect(session.run_async(inputs).get()[0].shape() == Shape{1, 1});
  expect(std::get<Tensor>(session.run_data(data)[0]).values<float>() == Floats{-11});
  const RunOptions stop{.should_stop = [] { return true; }};
  expect(throws<CancelledError>([&] { session.run(inputs, stop); }));
  expect(throws<CancelledError>([&] { session.run_data(data, stop); }));
  const Placement placement = session.placement(data)[0];
  expect(placement.node == "dense" && placement.op == "MatMul" && !placement.reason.empty());
  expect(placement.device == session.device().info().id);
}

void model_file_and_profile(const std::filesystem::path& model) {
  std::ifstream file(model, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const NamedData inputs{{"image", Tensor({1, 3, 16, 16}, Floats(768, 1))}};
  for (const Graph& graph : {Graph::load(model), Graph::parse(std::as_bytes(std::span(bytes)))})
    expect(std::get<Tensor>(Session(graph, on_host()).run_data(inputs)[0]).values<float>() ==
           Floats(48, 972));
  expect(throws<ModelError>([] { return Graph::load("no such file"); }));

  const ProfileOptions options{.session = on_host(), .runs = 2, .remeasure = false, .on_progress = {}};
  const Profile profile = Profile::parse(Profile::measure(model, inputs, options).json());
  expect(profile.model == model.filename() && profile.runs == 2 && profile.first_ms > 0 &&
         profile.warm_ms > 0);
  expect(profile.fallbacks.empty() && profile.warnings.empty() && !profile.trace().empty() &&
         !profile.html().empty());
  const Profile::Device& device = profile.devices.at(0);
  expect(device.id == "host" && !device.name.empty() && !device.driver.empty() && !device.has_timestamps &&
         device.peak_bytes > 0);
  expect(device.ceilings.gflops > 0 && device.ceilings.gigabytes_per_second > 0 &&
         device.ceilings.launch_us >= 0);
  expect(std::ranges::any_of(profile.launches, [](const Profile::Launch& launch) {
    return launch.nodes.at(0) == "head" && launch.op == "MatMul" && !launch.is_helper &&
           launch.device == "host" && !launch.kernel.empty() && launch.variant.empty() &&
           !launch.shapes.empty() && launch.group_size == 0 && launch.calls == 1 && launch.median_ms > 0 &&
           launch.spread_ms >= 0 && launch.flops == 1536 && launch.bytes > 0 && !launch.bound.empty() &&
           launch.share > 0 && launch.statistics.empty();
  }));
  const Profile::Part& part = profile.parts.at(0);
  expect(part.name == "load" && part.first_count == 1 && part.first_ms > 0 && part.warm_ms == 0);
  const Profile::Event& event = profile.events.at(0);
  expect(event.category == "run" && !event.name.empty() && event.run == 0 && event.launch == -1 &&
         event.start_ns == 0 && event.duration_ns > 0);
  const Profile::MemorySample& sample = profile.memory.at(0);
  expect(sample.device == "host" && sample.time_ns > 0 && sample.bytes > 0);
  const Profile::Change change = profile.compare(Profile::measure(Graph::load(model), inputs, options)).at(0);
  expect(!change.node.empty() && !change.op.empty() && change.before_ms > 0 && change.after_ms > 0 &&
         change.note.empty());
}

void partitions() {
  const auto tensor = [](std::int64_t id) {
    return dnn::LogicalTensor{.id = id, .type = DataType::float32, .shape = Shape{2}, .strides = {}};
  };
  const dnn::Op leaky{.id = 7,
                      .kind = "LeakyReLU",
                      .inputs = {tensor(0)},
                      .outputs = {tensor(1)},
                      .attributes = {{"alpha", dnn::Attribute(0.5F)}},
                      .name = "leaky"};
  std::vector<dnn::Partition> parts =
      dnn::partition({leaky, {8, "Wildcard", {tensor(1)}, {tensor(2)}}}, Device("host"));
  expect(parts.at(0).op_ids().at(0) == 7 && parts[0].inputs() == leaky.inputs &&
         parts[0].outputs() == leaky.outputs);
  const Tensor x({2}, Floats{1, -2});
  expect(parts[0].run({x})[0].values<float>() == Floats{1, -1});
  expect(parts.at(1).support().status == Support::unsupported &&
         throws<UnsupportedError>([&] { parts[1].run({x}); }));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  devices();
  tensors(argv[2]);
  single_ops();
  built_graph();
  model_file_and_profile(argv[1]);
  partitions();
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

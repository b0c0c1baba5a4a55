// Filters frames in the app's own shader, finds their edges with a model, and counts those in another shader.
// The pixels never leave the GPU, and the host waits only once, after the last frame.
#include <iostream>

#include "app.hpp"

namespace {

constexpr std::uint32_t to_grey[] = {
#include "to_grey.inc"
};
constexpr std::uint32_t count_edges[] = {
#include "count_edges.inc"
};

constexpr std::int64_t side = 64;
constexpr std::uint32_t pixels = side * side;
constexpr vk::DeviceSize row_bytes = side * 4;

/// How much each pixel differs from the one above it.
anygpu::Graph edge_finder() {
  anygpu::Graph graph;
  const auto grey = graph.add_input("grey", anygpu::DataType::float32, {1, 1, side, side});
  const auto weights = graph.add_constant(anygpu::Tensor({1, 1, 2, 1}, std::vector{-1.F, 1.F}));
  const auto steps = graph.add(anygpu::op::Conv{.pads = {1, 0, 0, 0}}, {grey, weights});
  graph.add_output("edges", graph.add(anygpu::op::Unary{anygpu::op::Unary::abs}, {steps}));
  return graph;
}

/// Stands in for a camera: so many white bands on black.
void draw_bands(const App::Commands& commands, const App::Buffer& frame, int bands) {
  commands.fillBuffer(*frame.buffer, 0, frame.size, 0);
  App::barrier(commands);
  for (int band = 0; band < bands; ++band)
    commands.fillBuffer(*frame.buffer, (8 * band + 4) * row_bytes, 4 * row_bytes, UINT32_MAX);
}

void process_frames(App& app) {
  using enum vk::MemoryPropertyFlagBits;
  const App::Buffer& frame = app.new_buffer(side * row_bytes, eDeviceLocal);
  // With room to spare, anygpu's shaders work in these two themselves.
  const App::Buffer& grey = app.new_buffer(side * row_bytes + anygpu::spare_bytes, eDeviceLocal);
  const App::Buffer& edges = app.new_buffer(side * row_bytes + anygpu::spare_bytes, eDeviceLocal);

  const anygpu::Device device = anygpu::vulkan::adopt(app.handles());
  anygpu::Session session(device, edge_finder());
  session.prepare();
  const auto tensor_in = [&](const App::Buffer& buffer) {
    return anygpu::vulkan::wrap(device, *buffer.buffer, buffer.size, anygpu::DataType::float32,
                                {1, 1, side, side});
  };
  const anygpu::NamedTensors inputs{{"grey", tensor_in(grey)}};
  const anygpu::NamedTensors outputs{{"edges", tensor_in(edges)}};

  const vk::Semaphore filtered = app.new_semaphore();
  const vk::Semaphore inferred = app.new_semaphore();
  std::vector<const App::Buffer*> counts;
  std::cerr << "submitting frames\n";
  for (int bands = 1; bands <= 3; ++bands) {
    const App::Buffer& count = *counts.emplace_back(&app.new_buffer(4, eHostVisible | eHostCoherent));
    const auto filter = [&](const App::Commands& commands) {
      draw_bands(commands, frame, bands);
      commands.fillBuffer(*count.buffer, 0, count.size, 0);
      App::barrier(commands);
      app.dispatch(commands, to_grey, frame, grey, pixels);
    };
    const auto use_result = [&](const App::Commands& commands) {
      app.dispatch(commands, count_edges, edges, count, pixels);
      App::barrier(commands);
    };
    app.submit(nullptr, filter, filtered);
    anygpu::vulkan::enqueue(session, inputs, outputs, {.wait = {{filtered}}, .signal = {{inferred}}});
    app.submit(inferred, use_result, nullptr);
  }
  std::cerr << "submitted\n";

  app.device().waitIdle();
  for (const App::Buffer* count : counts)
    std::cout << *static_cast<const std::uint32_t*>(count->memory.mapMemory(0, count->size))
              << " pixels on edges\n";
}

}  // namespace

int main() try {
  App app;
  process_frames(app);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

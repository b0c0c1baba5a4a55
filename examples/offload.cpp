// Runs a model with one input on the best device: offload MODEL INPUT.npy OUTPUT.npy [DEVICE]
#include <anygpu/anygpu.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) {
    std::cerr << "usage: offload MODEL INPUT.npy OUTPUT.npy [DEVICE]\n";
    return 2;
  }
  const anygpu::Graph graph = anygpu::Graph::load(argv[1]);
  anygpu::Session session(graph, {.device = argc == 5 ? argv[4] : "auto"});

  auto pending = session.run_async({{graph.inputs().at(0).name, anygpu::Tensor::load(argv[2])}});
  std::cout << "running on " << session.device().info().name << '\n';
  pending.get()[0].save(argv[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

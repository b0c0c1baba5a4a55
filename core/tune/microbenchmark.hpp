#pragma once

#include <string>
#include <vector>

#include "runtime/program.hpp"

namespace anygpu::detail {

/// One instruction of a model on its own, with random inputs and the host's result for them.
class Microbenchmark {
 public:
  /// The instruction as one tuning runs it. It must not outlive its benchmark.
  class Variant {
   public:
    /// Throws UnsupportedError if the tuning does not fit the instruction.
    Variant(const Microbenchmark& benchmark, const Target& target);

    /// Two variants that would do the same work have the same fingerprint.
    std::string fingerprint() const;
    /// Compiles and runs it, and compares its result with the host's.
    bool is_correct();
    /// Times one run.
    double seconds();

   private:
    BufferPtr run();

    const Microbenchmark& benchmark_;
    double tolerance_;
    std::array<DeviceMemory, 1> memories_;
    Plan plan_;
    std::optional<Program> program_;
  };

  Microbenchmark(Instruction instruction, const Function& owner, BackendPtr backend);

 private:
  BackendPtr backend_;
  Function function_;
  std::vector<BufferPtr> inputs_;
  ConstantPtr expected_;
};

}  // namespace anygpu::detail

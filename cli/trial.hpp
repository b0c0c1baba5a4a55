#pragma once

#include <set>
#include <string>
#include <vector>

#include "runtime/program.hpp"

namespace anygpu::cli {

/// One product of a model on its own, with random inputs and the host's result for them.
class Trial {
 public:
  /// A tuning's steps, ready to time.
  class Entrant {
   public:
    Entrant(const Trial& trial, const detail::Target& target);

    /// Equal for two that launch the same.
    std::string fingerprint() const;
    /// Compiles and runs it.
    bool is_right();
    double seconds();

   private:
    detail::BufferPtr run();

    const Trial& trial_;
    double tolerance_;
    std::array<detail::DeviceMemory, 1> memories_;
    detail::Plan plan_;
    std::optional<detail::Program> program_;
  };

  Trial(detail::Instruction instruction, const detail::Function& owner, detail::BackendPtr backend);

 private:
  detail::BackendPtr backend_;
  detail::Function function_;
  std::vector<detail::BufferPtr> inputs_;
  detail::ConstantPtr expected_;
};

}  // namespace anygpu::cli

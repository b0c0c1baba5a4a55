#pragma once

#include <functional>
#include <string>
#include <vector>

#include "select/tuning.hpp"

namespace anygpu::detail {

/// A change to a device's tuning that `tune` tries and `conform` checks.
struct Candidate {
  enum Work : std::uint8_t { gemm, int8_gemm, f16_gemm, library_gemm, winograd, depthwise };

  std::string name;  ///< Tuning files store it, so its meaning must never change.
  Work work;         ///< The kind of instruction that it affects.
  std::function<void(Tuning&)> apply;
};

/// The candidates that the device can run, the most promising first.
std::vector<Candidate> candidates_for(const Capabilities& capabilities);

/// The names of the candidates that turn on a feature which is `untried`.
std::vector<std::string> untried_candidates(const Capabilities& capabilities);

/// The key under which a tuning file stores an instruction's best candidate: its kind, type and shapes. Empty
/// for an instruction that no candidate affects.
std::string signature_of(const Instruction& instruction, const Function& function, const Tuning& tuning);

}  // namespace anygpu::detail

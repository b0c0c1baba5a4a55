#pragma once

#include <functional>
#include <string>
#include <vector>

#include "select/tuning.hpp"

namespace anygpu::detail {

/// A change to a device's tuning that `tune` tries and `conform` checks.
struct Candidate {
  enum Work : std::uint8_t { products, byte_products, half_products, library_products, winograd, depthwise };

  std::string name;  ///< Tuning files hold it, so it keeps its meaning.
  Work work;         ///< What it makes a difference to.
  std::function<void(Tuning&)> apply;
};

/// Those that the device can run, the likeliest winners first.
std::vector<Candidate> candidates_for(const Capabilities& capabilities);

/// The names of those that turn on a feature which is `untried`.
std::vector<std::string> untried_candidates(const Capabilities& capabilities);

/// Tells instructions apart as far as their best candidate may differ. Empty if they have none. Tuning files
/// hold it too.
std::string signature_of(const Instruction& instruction, const Function& function, const Tuning& tuning);

}  // namespace anygpu::detail

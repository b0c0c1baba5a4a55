#pragma once

#include <functional>
#include <string>
#include <vector>

#include "conform/fixture.hpp"

namespace anygpu::detail::conform {

struct Spec {
  std::string name;
  std::function<Instruction(Fixture&)> make;
  Tolerance tolerance;
};

/// Odd, empty and long shapes for every primitive.
std::vector<Spec> primitive_specs();
/// Every scalar function on every type, with the values at which such functions go wrong.
std::vector<Spec> scalar_specs();

struct Case {
  std::string name;
  std::function<Outcome(std::uint32_t seed)> run;
};

/// Each primitive in each arrangement, under the tuning of every processor family that the device can run,
/// and then the scalar functions.
std::vector<Case> kernel_cases(const BackendPtr& backend);

}  // namespace anygpu::detail::conform

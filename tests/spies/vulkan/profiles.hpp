#pragma once

namespace spy {

// The clock of the role narrow-clock.
constexpr int narrow_bits = 36;
constexpr float narrow_period = 4;

}  // namespace spy

#pragma once

#include <functional>
#include <vector>

#include "lower/common/builder.hpp"

// A lowering may pause, to let a run happen before it goes on. The segment then ends and runs, and the node
// is lowered again from its start. This time the pause returns what the run gave. The work before a pause is
// dead code then, unless a later value depends on it, in which case it is done again.
namespace anygpu::detail {

/// Thrown by the functions below, and caught by the segment's lowering.
struct Pause {
  std::vector<Value> values;
  std::optional<Value> number = {};
  /// If not 0, the segment runs so many times. Its first values take the place of those that the pause before
  /// it kept, and the others are stacked.
  Index trips = 0;
};

/// Gives an integer that the lowering has computed, such as a count, and values that it goes on with.
Resumption read_back(const Value& number, std::vector<Value> kept = {});

/// Takes the number of the trip as an int32, and the state. Gives the next state, with the same types and
/// shapes, and then any other values.
using Trip = std::function<std::vector<Value>(const Value& number, std::vector<Value> state)>;

/// Gives the last state, and then each other value with those of all the trips stacked along a new first
/// axis. There must be at least one trip. Up to `most_unrolled` are lowered one by one, and more only once.
std::vector<Value> repeat(Index trips, Index most_unrolled, std::vector<Value> state, const Trip& trip);

/// The state after some time steps, and what they gave as [steps, ...].
struct Steps {
  std::vector<Value> state;
  Value outputs;
};

/// Lowers the steps of a sequence's piece in their order. `times` are their int32 positions in the sequence.
using Unroll = std::function<Steps(const Value& piece, const Value& times, std::vector<Value> state)>;

/// Runs a recurrent layer over [steps, ...], in pieces if it is long, so that its plan does not grow with it.
Steps over_time(const Value& sequence, bool backwards, std::vector<Value> state, const Unroll& unroll);

}  // namespace anygpu::detail

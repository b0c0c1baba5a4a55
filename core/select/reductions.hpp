#pragma once

#include <vector>

#include "ir/function.hpp"
#include "select/tuning.hpp"

// How reductions are spread over a device, however few their results.
namespace anygpu::detail {

/// For the input of a Reduce: whether the lanes of a vector should run along its length.
bool runs_along(const View& input);

/// A length of more than two such runs is reduced run by run first.
Index longest_run(const View& input, const Tuning& tuning);

/// How many work-items reduce one of these rows together.
int items_per_row_for(Index rows, Index length, const Target& target);

/// The same for a vector of columns.
int teams_for(Index results, Index length, const Tuning& tuning);

/// A Normalize of a few very long rows as reductions and elementwise work. Empty for any other instruction.
std::vector<Instruction> by_reductions(const Instruction& instruction, Function& function,
                                       const Tuning& tuning);

}  // namespace anygpu::detail

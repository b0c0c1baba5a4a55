#pragma once

#include "base/shape.hpp"
#include "ir/primitives.hpp"

// lavapipe counts the iterations of all the loops of a work-item together. At 65,535 it ends them without an
// error, and the kernel stores wrong values. So every launch states the most iterations that one work-item
// may need, and the selector refuses it on a device whose `max_loop_iterations` is lower.
//
// A budget that is too high only sends a rare, huge instruction to the next device, so the allowances for a
// kernel's short loops are generous round numbers. `epilogue` is the budget for storing one vector.
namespace anygpu::detail::loop_budget {

/// For one scalar function of an epilogue.
inline Index of_term(const Term& term) {
  // Long division takes a step for each power of two between its operands: at most 277 or 2,098.
  constexpr Index float_fmod = 280;
  constexpr Index double_fmod = 2100;
  // These take a step for each term of the series or each bit of the exponent, and one to leave the loop.
  constexpr Index double_erf = 100 + 1;
  constexpr Index integer_pow = 64 + 1;

  const bool is_double = term.type == DataType::float64;
  if (term.fn == Fn::fmod) return is_double ? double_fmod : float_fmod;
  if (term.fn == Fn::erf && is_double) return double_erf;
  return term.fn == Fn::pow && !is_float(term.type) ? integer_pow : 0;
}

/// For area.h, where each of a work-item's `vectors` takes `loads` loads and `stores` stores.
constexpr Index of_area(Index vectors, Index loads, Index stores, Index epilogue) {
  constexpr Index per_load = 3;    // A tap may take a step of each of a window's three loops.
  constexpr Index per_vector = 8;  // The loops over the area's rows and columns, and over a store's lanes.
  return vectors * (per_load * loads + per_vector + stores * epilogue);
}

/// For row_reduction.h, where a work-item walks its `vectors` of a row `passes` times.
constexpr Index of_row(Index vectors, Index passes, Index epilogue) {
  constexpr Index per_pass = 16;  // Combining the partial results of the row's work-items.
  return passes * (vectors + per_pass) + vectors * epilogue;
}

/// The longest walk along a row that a work-item may take alone. Three passes then leave a quarter of the
/// limit for everything else.
constexpr Index longest_row_walk(Index max_loop_iterations) { return max_loop_iterations / 4; }

/// What a GEMM needs before and after its loop over K: clearing its sums and walking them to store them.
inline constexpr Index gemm_overhead = 256;

/// For tile.h, where a work-item takes `k_steps` steps along K for each tap, and stores `vectors`.
constexpr Index of_tile(Index taps, Index k_steps, Index vectors, Index epilogue) {
  constexpr Index per_tap = 4;  // A step of each of a window's three loops, and leaving the loop over K.
  return taps * (k_steps + per_tap) + gemm_overhead + vectors * epilogue;
}

/// For the kernels that walk all of `k` in slices through shared memory, and store `vectors` from each item.
constexpr Index of_block(Index k, Index vectors, Index epilogue) {
  constexpr Index k_per_iteration = 2;  // That allows a slice of 16 its own step and seven of inner loops.
  return k / k_per_iteration + gemm_overhead + vectors * epilogue;
}

/// Scatter has one loop, over its updates.
constexpr Index of_scatter(Index updates) {
  constexpr Index margin = 8;
  return updates + margin;
}

/// A work-item of Rivals compares its box with 32 of the batch, or with its share of those that are `kept`.
constexpr Index of_rivals(Index kept, Index words) {
  return 64 + ceil_div(kept, std::max<Index>(words - Rivals::batch_words, 1));
}

/// At worst, one work-item of Admit both loads all the words of a batch and walks them.
constexpr Index of_admit(Index words) { return Rivals::batch * (words + 4 * Rivals::batch_words); }

/// The kernel that measures the arithmetic ceiling has one long loop.
constexpr Index of_peak(Index steps) {
  constexpr Index around_it = 64;  // Starting the chains and adding them up.
  return steps + around_it;
}

}  // namespace anygpu::detail::loop_budget

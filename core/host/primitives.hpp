#pragma once

#include <functional>

#include "host/epilogue.hpp"
#include "host/thread_pool.hpp"

namespace anygpu::detail::host {

/// Independent items that together compute one instruction.
struct Job {
  Index items;
  std::function<void(Index item)> run;
};

/// For an instruction that `legalize` returned.
Job job_for(const Instruction& instruction, Arrays arrays);

/// Empty unless the Map is a long function of one or two large arrays of bytes.
std::optional<Job> tabulated_job(const Instruction& map, Arrays arrays);
/// MatMul has no window.
Job gemm_job(const Instruction& instruction, Arrays arrays, const Window* window);
Job depthwise_job(const Instruction& instruction, Arrays arrays, const Window& window);
Job pool_job(const Instruction& instruction, Arrays arrays, const Pool& pool);
Job winograd_input_job(const Instruction& instruction, Arrays arrays, const Window& window);
Job winograd_output_job(const Instruction& instruction, Arrays arrays, Index size);
Job reduce_job(const Instruction& instruction, Arrays arrays, Fn combine);
Job scan_job(const Instruction& instruction, Arrays arrays, Fn combine);
Job gather_job(const Instruction& instruction, Arrays arrays);
Job scatter_job(const Instruction& instruction, Arrays arrays, const Scatter& scatter);
Job blend_job(const Instruction& instruction, Arrays arrays, const Blend& blend);
Job find_job(const Instruction& instruction, Arrays arrays);
Job sort_job(const Instruction& instruction, Arrays arrays, Sort sort);
Job suppress_job(const Instruction& instruction, Arrays arrays, Suppress suppress);
Job attention_job(const Instruction& instruction, Arrays arrays, const Attention& how);
Job join_shares_job(const Instruction& instruction, Arrays arrays, JoinShares join);
Job rotate_job(const Instruction& instruction, Arrays arrays);
Job normalize_job(const Instruction& instruction, Arrays arrays, const Normalize& how);

/// For an output of one column: its epilogue with the last two axes swapped, so that it fills its vectors.
EpilogueProgram transposed_epilogue(Instruction instruction, Arrays arrays);

/// Cuts the output into areas, one to an item. For each, `fill(area, block)` computes the primitive's result.
/// `cost` is the number of loads behind each element.
Job area_job(EpilogueProgram epilogue, Index cost, std::function<void(const Area&, Block)> fill,
             Index widest = max_block_columns);

}  // namespace anygpu::detail::host

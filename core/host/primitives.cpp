#include "host/primitives.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "base/fail.hpp"

namespace anygpu::detail::host {
namespace {

/// Moves elements as they are stored.
Job copy_job(const Instruction& instruction, Arrays arrays) {
  constexpr Index item_elements = 8192;
  const Matrix from(arrays[0], instruction.epilogue.operands[0]);
  const Matrix to(arrays[1], instruction.output);
  const Index columns = instruction.output.size(-1);
  const Index height = std::max<Index>(item_elements / columns, 1);
  const Index across = ceil_div(columns, item_elements);
  return {across * ceil_div(to.rows(), height), [=, source = arrays[0], destination = arrays[1]](Index item) {
            const Index column = item % across * item_elements;
            const Index first = item / across * height;
            for (Index row = first, end = std::min(first + height, to.rows()); row < end; ++row) {
              convert({source.form, source.data, from.offset_of(row, column), from.step()},
                      {destination.form, destination.data, to.offset_of(row, column), to.step()},
                      std::min(item_elements, columns - column));
            }
          }};
}

struct JobChoice {
  const Instruction& instruction;
  Arrays arrays;

  Job operator()(Map) const {
    const bool only_copies = instruction.epilogue.expression.back().fn == Fn::operand && arrays.size() == 2 &&
                             arrays[0].form == arrays[1].form;
    const bool transposes =
        only_copies && (Matrix(arrays[0], instruction.epilogue.operands[0]).is_transposed() ||
                        Matrix(arrays[1], instruction.output).is_transposed());
    if (only_copies && !transposes) return copy_job(instruction, arrays);
    if (std::optional<Job> job = tabulated_job(instruction, arrays)) return std::move(*job);
    return area_job({instruction, arrays}, 1, [](const Area&, Block) {}, max_block_elements);
  }
  Job operator()(const MatMul&) const { return gemm_job(instruction, arrays, nullptr); }
  Job operator()(const Conv& conv) const { return gemm_job(instruction, arrays, &conv.window); }
  Job operator()(const Depthwise& depthwise) const {
    return depthwise_job(instruction, arrays, depthwise.window);
  }
  Job operator()(const Pool& pool) const { return pool_job(instruction, arrays, pool); }
  Job operator()(Reduce reduce) const { return reduce_job(instruction, arrays, reduce.combine); }
  Job operator()(const Normalize& how) const { return normalize_job(instruction, arrays, how); }
  Job operator()(const Attention& how) const { return attention_job(instruction, arrays, how); }
  Job operator()(JoinShares join) const { return join_shares_job(instruction, arrays, join); }
  Job operator()(const Rotate&) const { return rotate_job(instruction, arrays); }
  Job operator()(PadMatrices) const { fail<UnsupportedError>("the host pads only by copying each piece"); }
  Job operator()(const Gather&) const { return gather_job(instruction, arrays); }
  Job operator()(const Scatter& scatter) const { return scatter_job(instruction, arrays, scatter); }
  Job operator()(Scan scan) const { return scan_job(instruction, arrays, scan.combine); }
  Job operator()(const Blend& blend) const { return blend_job(instruction, arrays, blend); }
  Job operator()(Find) const { return find_job(instruction, arrays); }
  Job operator()(Sort sort) const { return sort_job(instruction, arrays, sort); }
  Job operator()(Suppress suppress) const { return suppress_job(instruction, arrays, suppress); }
  template <class Part>
    requires std::is_same_v<Part, Merge> || std::is_same_v<Part, Rivals> || std::is_same_v<Part, Admit>
  Job operator()(Part) const {
    throw std::logic_error("legalize makes this primitive only for kernels");
  }
  Job operator()(const WinogradInput& input) const {
    return winograd_input_job(instruction, arrays, input.window);
  }
  Job operator()(WinogradOutput output) const {
    return winograd_output_job(instruction, arrays, output.tile);
  }
  Job operator()(Iota) const {
    return area_job({instruction, arrays}, 1, [](const Area& area, Block block) {
      std::iota(block.row<std::int32_t>(0), block.row<std::int32_t>(0) + area.columns, area.column);
    });
  }
};

}  // namespace

Job area_job(EpilogueProgram epilogue, Index cost, std::function<void(const Area&, Block)> fill,
             Index widest) {
  // A chain is quickest on several rows, if there are any.
  Index width = std::min(epilogue.columns(), epilogue.rows() < chain_vectors ? widest : max_block_columns);
  // Transposing takes whole cache lines only from an area that is high as well.
  if (widest > max_block_columns && epilogue.transposes())
    width = std::min(width, max_block_elements / (2 * block_lanes));
  const Index pitch = round_up(width, block_lanes);
  const Index fitting = std::max<Index>(max_block_elements / pitch / std::max<Index>(cost / 64, 1), 1);
  const Index height = fitting < chain_vectors ? fitting : fitting / chain_vectors * chain_vectors;
  const Index across = ceil_div(epilogue.columns(), width);
  const Index items = across * ceil_div(epilogue.rows(), height);
  return {items, [=, epilogue = std::move(epilogue), fill = std::move(fill)](Index item) {
            const Index row = item / across * height;
            const Index column = item % across * width;
            const Area area{row, column, std::min(height, epilogue.rows() - row),
                            std::min(width, epilogue.columns() - column)};
            alignas(64) std::array<std::byte, max_block_elements * 8> bytes;
            const Block block{bytes.data(), pitch * 8};
            fill(area, block);
            epilogue.finish(block, area);
          }};
}

EpilogueProgram transposed_epilogue(Instruction instruction, Arrays arrays) {
  instruction.output = instruction.output.transposed();
  for (View& operand : instruction.epilogue.operands) operand = operand.transposed();
  return {instruction, arrays};
}

Job job_for(const Instruction& instruction, Arrays arrays) {
  return std::visit(JobChoice{instruction, arrays}, instruction.primitive);
}

}  // namespace anygpu::detail::host

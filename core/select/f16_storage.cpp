#include "select/f16_storage.hpp"

#include <algorithm>

#include "select/attention_parts.hpp"
#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

bool is_product(const Instruction& part) {
  return part.is<MatMul>() || part.is<Conv>() || part.is<Depthwise>();
}

/// A product that normalises its rows reads a norm's input, and these queries hold lengths.
bool needs_float32_first(const Instruction& part) {
  const auto* product = std::get_if<MatMul>(&part.primitive);
  return (product && product->epsilon) || (part.is<Attention>() && has_lengths_among_queries(part));
}

/// Not a convolution's row of zeros, which the kernel reads as the image's type, whatever that is.
std::span<const View> factors_of(const Instruction& part) {
  const auto* product = std::get_if<MatMul>(&part.primitive);
  return std::span(part.inputs)
      .first(part.is<Attention>() || (product && product->is_paired) ? 3
             : is_product(part)                                      ? 2
             : part.is<WinogradInput>()                              ? 1
                                                                     : 0);
}

/// Scatter, Merge and a BLAS index their arrays themselves, and so cannot convert the elements.
bool takes_f16(const Instruction& part, const Tuning& tuning) {
  const auto* matmul = std::get_if<MatMul>(&part.primitive);
  return tuning.f16_storage && !part.is<Scatter>() && !part.is<Merge>() && !(matmul && matmul->by_library);
}

/// Such a result may pass 65504 before it is scaled.
bool is_long_sum(const Instruction& part) {
  const auto* pool = std::get_if<Pool>(&part.primitive);
  const auto* depthwise = std::get_if<Depthwise>(&part.primitive);
  return (depthwise && depthwise->window.taps() > f16_run) || part.is<Reduce>() || part.is<Scan>() ||
         (pool && pool->combine == Fn::add);
}

/// What is known of an array from the instructions that use it.
struct F16Use {
  bool is_factor = false;
  bool is_barred = false;
  bool is_sum = false;
  /// It comes from a product and goes only into products' epilogues or a pool, as a residual does.
  bool stays_among_products = true;
  bool is_written = false;
};

void note_uses(const Instruction& part, const Target& target, std::vector<F16Use>& uses) {
  const bool takes = takes_f16(part, target.tuning);
  for (const View& view : part.reads()) {
    uses[view.storage].is_barred |= !takes;
    uses[view.storage].stays_among_products &= is_product(part) || part.is<Pool>();
  }
  for (const View& view : factors_of(part)) uses[view.storage].is_factor = true;
  if (needs_float32_first(part)) uses[part.inputs[0].storage].is_barred = true;
  F16Use& output = uses[part.output.storage];
  output.is_written = true;
  output.is_sum |= is_long_sum(part);
  output.stays_among_products &= is_product(part) && target.tuning.f16_math;
  // Rows of odd lengths would be written one element at a time.
  output.is_barred |= !takes || output.is_sum || !has_whole_vectors(part.output.layout, target.capabilities);
}

}  // namespace

void store_as_f16(std::span<Legalized> instructions, Function& function) {
  std::vector<F16Use> uses(function.storages.size());
  for (const StorageId id : function.inputs) uses[id].is_barred = true;
  for (const StorageId id : function.outputs) uses[id].is_barred = true;
  for (Legalized& legalized : instructions) {
    for (Instruction& part : legalized.parts) {
      note_uses(part, *legalized.target, uses);
      part.has_f16_factors =
          legalized.target->tuning.f16_math && is_product(part) && !is_long_sum(part) &&
          std::ranges::all_of(factors_of(part), [&](const View& factor) {
            const bool is_codes = part.panels.kind == Panels::blocked && factor.type == DataType::uint32;
            return is_codes ||
                   (compute_type(factor.type) == DataType::float32 && !uses[factor.storage].is_sum &&
                    function.form_of(factor) != DataType::bfloat16);
          });
    }
  }
  for (std::size_t id = 0; id < uses.size(); ++id) {
    const F16Use& use = uses[id];
    DataType& form = function.storages[id].form;
    const bool is_wanted = use.is_factor || (use.is_written && use.stays_among_products);
    if (is_wanted && !use.is_barred && form == DataType::float32) form = DataType::float16;
  }
}

}  // namespace anygpu::detail

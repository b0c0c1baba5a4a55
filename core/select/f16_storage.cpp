#include "select/f16_storage.hpp"

#include <algorithm>

#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

bool wants_f16_inputs(const Instruction& part) {
  return part.is<MatMul>() || part.is<Conv>() || part.is<Depthwise>() || part.is<WinogradInput>();
}

/// Scatter, Merge and a BLAS index their arrays themselves, and so cannot convert the elements.
bool takes_f16(const Instruction& part, const Tuning& tuning) {
  const auto* matmul = std::get_if<MatMul>(&part.primitive);
  return tuning.f16_storage && !part.is<Scatter>() && !part.is<Merge>() && !(matmul && matmul->by_library);
}

/// A sum of many terms may pass 65504 before it is scaled. And rows of odd lengths would
/// be written one element at a time.
bool may_write_f16(const Instruction& part, const Capabilities& capabilities) {
  const auto* pool = std::get_if<Pool>(&part.primitive);
  const bool sums = part.is<Reduce>() || part.is<Scan>() || (pool && pool->combine == Fn::add);
  return !sums && has_whole_vectors(part.output.layout, capabilities);
}

}  // namespace

void store_as_f16(std::span<const Legalized> instructions, Function& function) {
  std::vector<bool> wanted(function.storages.size());
  std::vector<bool> barred(function.storages.size());
  for (const StorageId id : function.inputs) barred[id] = true;
  for (const StorageId id : function.outputs) barred[id] = true;
  for (const Legalized& legalized : instructions) {
    for (const Instruction& part : legalized.parts) {
      const bool takes = takes_f16(part, legalized.target->tuning);
      for (const View& view : part.reads()) {
        if (!takes) barred[view.storage] = true;
      }
      if (!takes || !may_write_f16(part, legalized.target->capabilities)) barred[part.output.storage] = true;
      if (!wants_f16_inputs(part)) continue;
      // Not a convolution's row of zeros, which the kernel reads as the image's type, whatever that is.
      for (const View& view : std::span(part.inputs).first(std::min<std::size_t>(part.inputs.size(), 2)))
        wanted[view.storage] = true;
    }
  }
  for (std::size_t id = 0; id < wanted.size(); ++id) {
    Storage& storage = function.storages[id];
    if (wanted[id] && !barred[id] && storage.form == DataType::float32) storage.form = DataType::float16;
  }
}

}  // namespace anygpu::detail

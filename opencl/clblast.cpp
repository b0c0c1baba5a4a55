#include "clblast.hpp"

#include <atomic>

#include "os/shared_library.hpp"

namespace anygpu::detail::opencl {
namespace {

using Size = std::size_t;
using SgemmFunction = int(int layout, int a_transpose, int b_transpose, Size m, Size n, Size k, float alpha,
                          cl_mem, Size, Size, Size, cl_mem, Size, Size, Size, float beta, cl_mem, Size, Size,
                          Size, Size batches, cl_command_queue*, cl_event*);

constexpr int row_major = 101;
constexpr int not_transposed = 111;

std::atomic<bool> was_used = false;

template <class Function>
Function* find(const char* name) {
  static const os::SharedLibrary library("libclblast.so.1");
  return library.function<Function>(name);
}

SgemmFunction* gemm() {
  static SgemmFunction* const function = find<SgemmFunction>("CLBlastSgemmStridedBatched");
  return function;
}

}  // namespace

bool has_clblast() { return gemm() != nullptr; }

LibraryGemm::LibraryGemm(const Instruction& matmul, const std::array<Place, 3>& places)
    : rows_(matmul.output.size(-2)),
      columns_(matmul.output.size(-1)),
      k_(matmul.inputs[0].size(-1)),
      batches_(matmul.output.layout.axes(0, -2).count()) {
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Layout& layout = (i < 2 ? matmul.inputs[i] : matmul.output).layout;
    const Layout batch = layout.axes(0, -2).coalesced();
    matrices_[i] = {places[i].memory, places[i].offset / sizeof(float) + layout.offset,
                    static_cast<Size>(layout.size(-2) == 1 ? layout.size(-1) : layout.stride(-2)),
                    static_cast<Size>(batch.rank() == 0 ? layout.count() : batch.strides[0])};
  }
}

void LibraryGemm::enqueue(cl_command_queue queue) const {
  const auto& [a, b, c] = matrices_;
  was_used = true;
  check(gemm()(row_major, not_transposed, not_transposed, rows_, columns_, k_, 1, a.memory, a.offset,
               a.row_stride, a.batch_stride, b.memory, b.offset, b.row_stride, b.batch_stride, 0, c.memory,
               c.offset, c.row_stride, c.batch_stride, batches_, &queue, nullptr),
        "run CLBlast's GEMM");
}

void forget_clblast_programs() {
  if (auto* clear = was_used ? find<int()>("CLBlastClearCache") : nullptr) clear();
}

}  // namespace anygpu::detail::opencl

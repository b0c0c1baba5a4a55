#pragma once

#include <array>

#include "api.hpp"
#include "ir/function.hpp"

// CLBlast's GEMM, which `tune` may choose. The library is found at run time.
namespace anygpu::detail::opencl {

bool has_clblast();

/// A MatMul that is `by_library`, on whole buffers.
class LibraryGemm {
 public:
  struct Place {
    cl_mem memory;
    std::size_t offset;  ///< In bytes.
  };

  /// The places are those of the two inputs and the output.
  LibraryGemm(const Instruction& matmul, const std::array<Place, 3>& places);

  void enqueue(cl_command_queue queue) const;

 private:
  struct Matrices {
    cl_mem memory;
    std::size_t offset, row_stride, batch_stride;
  };

  std::array<Matrices, 3> matrices_{};
  std::size_t rows_, columns_, k_, batches_;
};

/// CLBlast keeps its programs by the address of their context, which a later one may have too.
void forget_clblast_programs();

}  // namespace anygpu::detail::opencl

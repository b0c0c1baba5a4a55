#include "lower/algebra.hpp"
#include "lower/arithmetic.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

Outputs gemm(const Call& in) {
  const auto matrix = [&](std::size_t input, std::string_view transposed) {
    require_rank(in[input], 2, 2);
    return in.flag(transposed) ? permute(in[input], {1, 0}) : in[input];
  };
  const Value product = matmul(matrix(0, "transA"), matrix(1, "transB")) * in.real("alpha", 1);
  const float beta = in.real("beta", 1);
  return in.has(2) && beta != 0 ? product + broadcast_to(in[2] * beta, product.shape()) : product;
}

constexpr OpRow rows[] = {
    {"MatMul", 2, 2, "", [](const Call& in) -> Outputs { return matmul(in[0], in[1]); }},
    {"Gemm", 2, 3, "alpha beta transA transB", gemm},
};

}  // namespace

std::span<const OpRow> matrix_ops() { return rows; }

}  // namespace anygpu::detail

#include "lower/onnx/matrix.hpp"

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"
#include "lower/onnx/einsum.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

Outputs gemm(const Call& in) {
  constexpr Input a_input{0, "A"};
  constexpr Input b_input{1, "B"};
  constexpr Input c_input{2, "C"};
  require_gemm_ranks(in, in[a_input], in[b_input]);
  const auto matrix = [&](Input input, std::string_view transposed) {
    return in.flag(transposed) && in[input].rank() > 1 ? move_axis(in[input], -1, -2) : in[input];
  };
  const Value y = matmul(matrix(a_input, "transA"), matrix(b_input, "transB")) * in.real("alpha", 1);
  const float beta = in.real("beta", 1);
  return in.has(c_input) && beta != 0 ? y + broadcast_to(in[c_input] * beta, y.shape()) : y;
}

/// Gaussian elimination with partial pivoting. Rows stay in their places, and each becomes a pivot once.
Outputs determinant(const Call& in) {
  constexpr Index most_unrolled = 8;
  const Value& x = in[0];
  require_float(x);
  require_rank(x, 2, max_rank);
  const Index size = x.size(-1);
  if (x.size(-2) != size)
    fail<ModelError>("expected square matrices, found the shape {}", describe(x.shape()));
  const Shape batch = slice_of(x.shape(), 0, x.rank() - 2);
  if (x.count() == 0) return broadcast_to(like(x, 1), batch);
  const Index count = element_count(batch);
  const Value rows = iota(in.builder(), size, 1);
  const auto eliminate = [&](const Value& step, const std::vector<Value>& state) -> std::vector<Value> {
    const auto& [matrix, is_left, product] = std::tie(state[0], state[1], state[2]);
    const Value column = gather(matrix, reshape(step, {1}), 2);
    const Value chosen = extreme_position(Fn::max, where(is_left, abs(column), like(column, -1)), 1);
    const Value pivot_row = pick_in_rows(matrix, squeeze(chosen, {2}));
    const Value pivot = gather(pivot_row, reshape(step, {1}), 2);
    const Value rows_passed = reduce(Fn::add, cast(is_left & (rows < chosen), DataType::int32), {1});
    return {matrix - where(equal(pivot, 0), like(pivot, 0), column / pivot) * pivot_row,
            is_left & logical_not(equal(rows, chosen)),
            product * where((rows_passed & 1) > 0, -pivot, pivot)};
  };
  const Value matrices = cast(reshape(x, {count, size, size}), compute_type(x.type));
  const std::vector start{matrices, broadcast_to(in.builder().scalar(1, DataType::boolean), {count, size, 1}),
                          broadcast_to(like(matrices, 1), {count, 1, 1})};
  return cast(reshape(repeat(size, most_unrolled, start, eliminate)[2], batch), x.type);
}

constexpr OpRow matrix_rows[] = {
    {"MatMul", 2, 2, "", [](const Call& in) -> Outputs { return matmul(in[0], in[1]); }},
    {"Gemm", 2, 3, "alpha beta transA transB", gemm},
    {"Einsum", 1, any_number, "equation",
     [](const Call& in) -> Outputs { return einsum(in.required<std::string>("equation"), in.inputs()); }},
    {"Det", 1, 1, "", determinant},
};

}  // namespace

void require_gemm_ranks(const Call& in, const Value& a, const Value& b) {
  const bool takes_only_matrices = in.node().opset < 29;
  require_rank(a, takes_only_matrices ? 2 : 1, takes_only_matrices ? 2 : max_rank);
  require_rank(b, 2, 2);
}

std::span<const OpRow> matrix_ops() { return matrix_rows; }

}  // namespace anygpu::detail

// GEMM on cooperative matrices of MATRIX_ROWS x MATRIX_COLUMNS x MATRIX_DEPTH: of float16 with float32 sums,
// or of signed bytes with int32 sums. The subgroups form TEAMS that take turns along K. A team is a grid of
// DOWN by ACROSS subgroups, each of which sums a part of the block.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#if PANELS == 1
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#endif

#include "common.glsl"

#define Unit uvec4
#if PANELS == 1
#include "matrix_bytes.glsl"
#else
#include "matrix_halves.glsl"
#endif

#define Left coopmat<Element, gl_ScopeSubgroup, MATRIX_ROWS, MATRIX_DEPTH, gl_MatrixUseA>
#define Right coopmat<Element, gl_ScopeSubgroup, MATRIX_DEPTH, MATRIX_COLUMNS, gl_MatrixUseB>
#define Sums coopmat<JOIN(TYPE, s), gl_ScopeSubgroup, MATRIX_ROWS, MATRIX_COLUMNS, gl_MatrixUseAccumulator>

#define MEMBERS (DOWN * ACROSS)
#define PART_ROWS (BLOCK_ROWS / DOWN)
#define PART_COLUMNS (BLOCK_COLUMNS / ACROSS)
#define MATRICES_DOWN (PART_ROWS / MATRIX_ROWS)
#define MATRICES_ACROSS (PART_COLUMNS / MATRIX_COLUMNS)
#define MATRIX_VECTORS (MATRIX_ROWS * MATRIX_COLUMNS / 4)

Sums sums[MATRICES_DOWN][MATRICES_ACROSS];
Sums row_sums[MATRICES_DOWN];
// One matrix from each subgroup at a time, since all of them would not fit.
shared Vector results[TEAMS * MEMBERS * MATRIX_VECTORS];

void multiply_slice(int stage) {
  const uint member = gl_SubgroupID % MEMBERS;
  FOR(step, SLICE / STEP / TEAMS) {
    const uint k = (step * TEAMS + gl_SubgroupID / MEMBERS) * STEP;
    Right columns[MATRICES_ACROSS];
    FOR(j, MATRICES_ACROSS)
    LOAD_RIGHT(columns[j], stage, k, member % ACROSS * PART_COLUMNS + j * MATRIX_COLUMNS);
    FOR(i, MATRICES_DOWN) {
      Left rows;
      LOAD_LEFT(rows, stage, member / ACROSS * PART_ROWS + i * MATRIX_ROWS, k);
      FOR(j, MATRICES_ACROSS) sums[i][j] = coopMatMulAdd(rows, columns[j], sums[i][j]);
#if PANELS == 1 && ROW_SUMS
      row_sums[i] = coopMatMulAdd(rows, Right(Element(1)), row_sums[i]);
#endif
    }
  }
}

void finish_matrices(int i, int j) {
#if PANELS == 1 && ROW_SUMS
  sums[i][j] = sums[i][j] - row_sums[i] * p.right_zero_point;
#endif
  coopMatStore(sums[i][j], results, gl_SubgroupID * MATRIX_VECTORS, MATRIX_COLUMNS / 4,
               gl_CooperativeMatrixLayoutRowMajor);
  barrier();
  for (uint at = gl_LocalInvocationID.x; at < MEMBERS * MATRIX_VECTORS; at += GROUP_SIZE) {
    const uint member = at / MATRIX_VECTORS;
    const uint element = at % MATRIX_VECTORS * 4;
    const int row = int(member / ACROSS * PART_ROWS + i * MATRIX_ROWS + element / MATRIX_COLUMNS);
    const int column = int(member % ACROSS * PART_COLUMNS + j * MATRIX_COLUMNS + element % MATRIX_COLUMNS);
    if (!is_in_result(row, column)) continue;
    Vector total = results[at];
    FOR(team, TEAMS - 1) total += results[(team + 1) * MEMBERS * MATRIX_VECTORS + at];
#if PANELS == 1
    total += Vector(b_fetch(column_start(block_column + column) + p.parameter_row * p.b_k_stride));
#endif
    finish_in_block(total, row, column);
  }
  barrier();
}

void main() {
  if (!find_block()) return;
  FOR(i, MATRICES_DOWN) {
    row_sums[i] = Sums(0);
    FOR(j, MATRICES_ACROSS) sums[i][j] = Sums(0);
  }
  fetch_slice(0);
  for (int first_k = 0, stage = 0; first_k < p.k_total; first_k += SLICE, stage ^= STAGES - 1) {
    share_slice(stage);
    barrier();
    fetch_slice(first_k + SLICE);
    multiply_slice(stage);
    if (STAGES == 1) barrier();
  }
  FOR(i, MATRICES_DOWN) FOR(j, MATRICES_ACROSS) finish_matrices(i, j);
}

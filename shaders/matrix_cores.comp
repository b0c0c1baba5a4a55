// GEMM on float16 inputs with float32 sums, on cooperative matrices. Each of four subgroups has 16 rows
// of a 64 x 64 block.

#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_NV_cooperative_matrix : require

#include "common.glsl"

#include "block.glsl"

#define Operand fcoopmatNV<16, gl_ScopeSubgroup, 16, 16>
#define Sums fcoopmatNV<32, gl_ScopeSubgroup, 16, 16>

// An element holds four float16 values, since eight would need the vectors of two invocations.
shared uvec2 left[BLOCK_ROWS * 4];
shared uvec2 right[16 * BLOCK_VECTORS];
shared float results[BLOCK_ROWS * BLOCK_COLUMNS];

void main() {
  if (work_item() >= p.items) return;
  const Block block = own_block();
  Sums sums[4];
  FOR(i, 4) sums[i] = Sums(0.0);
  fetch_slice(block, 0);
  for (int first_k = 0; first_k < p.k_total; first_k += 16) {
    FOR(i, LEFT_LOADS) left[LOCAL_ID + i * GROUP_SIZE] = as_f16(next_left[i]);
    FOR(i, RIGHT_LOADS) right[LOCAL_ID + i * GROUP_SIZE] = as_f16(next_right[i]);
    barrier();
    fetch_slice(block, first_k + 16);
    Operand rows, columns;
    coopMatLoadNV(rows, left, gl_SubgroupID * 16 * 4, 4, false);
    FOR(i, 4) {
      coopMatLoadNV(columns, right, i * 4, BLOCK_VECTORS, false);
      sums[i] = coopMatMulAddNV(rows, columns, sums[i]);
    }
    barrier();
  }
  FOR(i, 4) coopMatStoreNV(sums[i], results, (gl_SubgroupID * BLOCK_COLUMNS + i) * 16, BLOCK_COLUMNS, false);
  barrier();
  for (int i = LOCAL_ID; i < BLOCK_ROWS * BLOCK_VECTORS; i += GROUP_SIZE) {
    const vec4 four = vec4(results[4 * i], results[4 * i + 1], results[4 * i + 2], results[4 * i + 3]);
    finish_in_block(block, four, i / BLOCK_VECTORS, i % BLOCK_VECTORS);
  }
}

// A copy with zeros around each matrix. An invocation stores one vector, whose lanes it fetches one by one.

#include "common.glsl"

void main() {
  int row = work_item();
  if (row >= p.items) return;
  const int column = POP_DIGIT(row, vectors) * 4;
  int matrix = row;
  const int from_row = POP_DIGIT(matrix, out_rows) - p.rows_before;
  const int at = x_at(matrix) + clamp(from_row, 0, p.in_rows - 1) * p.x_row_stride;
  const int inside_columns = from_row >= 0 && from_row < p.in_rows ? p.in_columns : 0;
  Vector lanes;
  UNROLL for (int i = 0; i < 4; ++i) {
    const int from = column - p.columns_before + i;
    const Vector loaded = x_load(at + clamp(from, 0, p.in_columns - 1) * p.x_column_stride, 0, 1);
    lanes[i] = from >= 0 && from < inside_columns ? loaded.x : Vector(0).x;
  }
  finish(lanes, row, column);
}

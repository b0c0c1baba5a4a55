// A copy with zeros around each matrix. A work-item stores one vector, whose four lanes it fetches one by
// one.

#include "common.h"

KERNEL(pad) {
  int row = work_item();
  if (row >= p.items) return;
  const int column = POP_DIGIT(row, vectors) * 4;
  int matrix = row;
  const int from_row = POP_DIGIT(matrix, out_rows) - p.rows_before;
  const int at = AT(x, matrix) + clamp(from_row, 0, p.in_rows - 1) * p.x_row_stride;
  Vector loaded[4];
  const int4 from = column - p.columns_before + lane_numbers();
  UNROLL for (int i = 0; i < 4; ++i) {
    loaded[i] =
        LOAD(x, at + clamp(column - p.columns_before + i, 0, p.in_columns - 1) * p.x_column_stride, 0, 1);
  }
  const int inside_columns = from_row >= 0 && from_row < p.in_rows ? p.in_columns : 0;
  const Vector lanes = (Vector)(loaded[0].x, loaded[1].x, loaded[2].x, loaded[3].x);
  FINISH(JOIN(select_, TYPE)(from >= 0 && from < inside_columns, lanes, (Vector)(0)), row, column);
}

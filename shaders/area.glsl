// The work split of shaders that sweep over their output: each invocation takes a rectangle of it, its area.
// On a GPU that is one vector; on a CPU it is enough to hide the cost of starting the invocation.

struct Area {
  int row, row_end, column, column_end;
};

// Empty for an invocation that has no work.
Area own_area() {
  int item = work_item();
  const int column = pop_digit(item, p.areas_across) * p.area_columns;
  const int row = item * p.area_rows;
  return Area(row, min(row + p.area_rows, p.total_rows), column, min(column + p.area_columns, p.columns));
}

#define FOR_ROWS(area, name) for (int name = area.row; name < area.row_end; ++name)
#define FOR_COLUMNS(area, name) for (int name = area.column; name < area.column_end; name += LANES)

// The work split of shaders that sweep over their output: each invocation takes a rectangle of it, its area.
// On a GPU that is one vector; on a CPU it is enough to hide the cost of starting the invocation.

struct Area {
  int row, row_end, column, column_end;
};

#if ONE_VECTOR
Area area_of(int item) {
  const int column = POP_DIGIT(item, areas_across) * LANES;
  return Area(item, p.total_rows, column, p.columns);
}

#define FOR_ROWS(area, name) \
  const int name = area.row; \
  if (name < area.row_end)
#define FOR_COLUMNS(area, name) const int name = area.column;
#else
Area area_of(int item) {
  const int column = POP_DIGIT(item, areas_across) * p.area_columns;
  const int row = item * p.area_rows;
  return Area(row, min(row + p.area_rows, p.total_rows), column, min(column + p.area_columns, p.columns));
}

#define FOR_ROWS(area, name) for (int name = area.row; name < area.row_end; ++name)
#define FOR_COLUMNS(area, name) for (int name = area.column; name < area.column_end; name += LANES)
#endif

// Empty for an invocation that has no work.
Area own_area() { return area_of(work_item()); }

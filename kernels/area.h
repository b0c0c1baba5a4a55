// The work split of kernels that sweep over their output: each work-item takes a rectangle of it, its area.
// On a GPU that is one vector; on a CPU it is enough to hide the cost of starting the item.

#define Area OWN(Area)
#define area_of OWN(area_of)

typedef struct {
  int row, row_end, column, column_end;
} Area;

INLINE Area area_of(const Params p, int item) {
  Area area;
  area.column = POP_DIGIT(item, areas_across) * (ONE_VECTOR ? LANES : p.area_columns);
  area.column_end = min(area.column + p.area_columns, p.columns);
  area.row = ONE_VECTOR ? item : item * p.area_rows;
  area.row_end = ONE_VECTOR ? p.total_rows : min(area.row + p.area_rows, p.total_rows);
  return area;
}

// Empty for an item that has no work.
#define own_area(p) area_of(p, work_item())

#undef FOR_ROWS
#undef FOR_COLUMNS
#if ONE_VECTOR
#define FOR_ROWS(area, name) \
  const int name = area.row; \
  if (name < area.row_end)
#define FOR_COLUMNS(area, name) const int name = area.column;
#else
#define FOR_ROWS(area, name) for (int name = area.row; name < area.row_end; ++name)
#define FOR_COLUMNS(area, name) for (int name = area.column; name < area.column_end; name += LANES)
#endif

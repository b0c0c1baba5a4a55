// The work split of kernels that sweep over their output: each work-item takes a rectangle of it, its area.
// On a GPU that is one vector; on a CPU it is enough to hide the cost of starting the item.

#define Area OWN(Area)
#define own_area OWN(own_area)

typedef struct {
  int row, row_end, column, column_end;
} Area;

// Empty for an item that has no work.
INLINE Area own_area(const Params p) {
  int item = work_item();
  Area area;
  area.column = pop_digit(&item, p.areas_across) * p.area_columns;
  area.column_end = min(area.column + p.area_columns, p.columns);
  area.row = item * p.area_rows;
  area.row_end = min(area.row + p.area_rows, p.total_rows);
  return area;
}

#define FOR_ROWS(area, name) for (int name = area.row; name < area.row_end; ++name)
#define FOR_COLUMNS(area, name) for (int name = area.column; name < area.column_end; name += LANES)

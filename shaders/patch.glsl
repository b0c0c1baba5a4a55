// The work split of shaders that sweep over their output: each invocation takes a patch of rows and columns.
// On a GPU that is one vector; on a CPU it is enough to hide the cost of starting the invocation.

struct Patch {
  int row, row_end, column, column_end;
};

// Empty for an invocation that has no work.
Patch own_patch() {
  int item = work_item();
  const int column = pop_digit(item, p.patches_across) * p.patch_columns;
  const int row = item * p.patch_rows;
  return Patch(row, min(row + p.patch_rows, p.patched_rows), column,
               min(column + p.patch_columns, p.columns));
}

#define FOR_ROWS(area, name) for (int name = area.row; name < area.row_end; ++name)
#define FOR_COLUMNS(area, name) for (int name = area.column; name < area.column_end; name += LANES)

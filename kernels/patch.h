// The work split of kernels that sweep over their output: each work-item takes a patch of rows and columns.
// On a GPU that is one vector; on a CPU it is enough to hide the cost of starting the item.

typedef struct {
  int row, row_end, column, column_end;
} Patch;

// Empty for an item that has no work.
INLINE Patch own_patch(const Params p) {
  int item = work_item();
  Patch patch;
  patch.column = pop_digit(&item, p.patches_across) * p.patch_columns;
  patch.column_end = min(patch.column + p.patch_columns, p.columns);
  patch.row = item * p.patch_rows;
  patch.row_end = min(patch.row + p.patch_rows, p.patched_rows);
  return patch;
}

#define FOR_ROWS(patch, name) for (int name = patch.row; name < patch.row_end; ++name)
#define FOR_COLUMNS(patch, name) for (int name = patch.column; name < patch.column_end; name += LANES)

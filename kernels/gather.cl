// Copies the rows of `x` that `indices` pick. An index is INDEX_WORDS 32-bit words, the low one first.
// One that is out of range is noted in the IndexFault `fault`, and row 0 is read in its place. `x` may be one
// piece of a table that is too large to bind; other launches then serve the other indices.

#include "common.h"

#include "area.h"

KERNEL(gather) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) {
    int outer = row;
    const int at = AT(indices, POP_DIGIT(outer, picks));
    int index = LOAD(indices, at, 0, 0).s0;
    if (INDEX_WORDS == 2 && LOAD(indices, at + 1, 0, 0).s0 != index >> 31) index = INT_MAX;
    if (index < -p.choices || index >= p.choices) {
      if (fault[AT(fault, 0)] == 0) vstore3((int3)(index, p.choices, p.node), 0, fault + AT(fault, 0));
      index = 0;
    }
    index += (index < 0 ? p.choices : 0) - p.first_choice;
    if (index >= 0 && index < p.own_choices) {
      const int source = AT(x, outer) + index * p.x_choice_stride;
      FOR_COLUMNS(area, column) FINISH(LOAD(x, source, column, p.columns), row, column);
    }
  }
}

// Copies the rows of `x` that `indices` pick. An index is INDEX_WORDS 32-bit words, the low one first.
// One that is out of range is noted in the IndexFault `fault`, and row 0 is read in its place. `x` may be one
// piece of a table that is too large to bind; other launches then serve the other indices.

#include "common.glsl"

#include "area.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) {
    int outer = row;
    const int at = indices_at(POP_DIGIT(outer, picks));
    int index = indices_fetch(at);
    if (INDEX_WORDS == 2 && indices_fetch(at + 1) != index >> 31) index = 0x7fffffff;
    if (index < -p.choices || index >= p.choices) {
      if (fault_data[fault_at(0)] == 0) fault_store(fault_at(0), 0, 3, ivec4(index, p.choices, p.node, 0));
      index = 0;
    }
    index += (index < 0 ? p.choices : 0) - p.first_choice;
    if (index >= 0 && index < p.own_choices) {
      const int source = x_at(outer) + index * p.x_choice_stride;
      FOR_COLUMNS(area, column) finish(x_load(source, column, p.columns), row, column);
    }
  }
}

// One pass of a stable merge sort, which keeps the first p.kept of each pair of runs. Each output finds by
// bisection how many elements of the two come before it, so the pass needs no shared memory.

#include "common.glsl"

#include "area.glsl"

#define Key JOIN(KEY, v)

int position_at(int row, int column) { return order_fetch(order_at(row) + column * p.order_step); }

Key key_at(int row, int column) {
  return Key(keys_fetch(keys_at(row) + position_at(row, column) * p.keys_step));
}

bool goes_before(int row, int first, int second) {
  const Key low = key_at(row, p.descending == 1 ? second : first);
  const Key high = key_at(row, p.descending == 1 ? first : second);
  return low.x < high.x || (is_nan(high).x && !is_nan(low).x);
}

int merged_at(int row, int column) {
  const int rank = POP_DIGIT(column, kept);
  const int start = column * 2 * p.run;
  const int middle = min(start + p.run, p.count);
  const int end = min(middle + p.run, p.count);
  int low = max(rank - (end - middle), 0);
  for (int high = min(rank, middle - start); low < high;) {
    const int split = (low + high) / 2;
    if (goes_before(row, middle + rank - 1 - split, start + split)) {
      high = split;
    } else {
      low = split + 1;
    }
  }
  const int left = start + low;
  const int right = middle + rank - low;
  const bool from_right = left == middle || (right < end && goes_before(row, right, left));
  return position_at(row, from_right ? right : left);
}

void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) {
    FOR_COLUMNS(area, column) {
      ivec4 lanes;
      UNROLL for (int i = 0; i < LANES; ++i) lanes[i] = merged_at(row, min(column + i, p.columns - 1));
      finish(lanes, row, column);
    }
  }
}

// Applies updates to `y` in place. Each invocation owns p.choices elements and goes through their updates in
// order, so repeated indices need no atomics and always give the same result.

#include "common.glsl"

void main() {
  const int item = work_item();
  if (item >= p.items) return;
  for (int i = 0; i < p.count; ++i) {
    const int at = y_at(item * p.choices + indices_fetch(indices_at(item) + i * p.indices_step));
    const Vector update = Vector(updates_fetch(updates_at(item) + i * p.updates_step));
    y_data[at] = REPLACES == 1 ? update.x : COMBINE(Vector(y_data[at]), update).x;
  }
}

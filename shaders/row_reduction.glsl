// The work split of shaders that reduce whole rows: ITEMS_PER_ROW invocations take turns along one row.
// If there are several, they are a whole work-group, so they reach every barrier together.

shared Vector partials[ITEMS_PER_ROW];

int item_in_row() { return ITEMS_PER_ROW > 1 ? int(gl_LocalInvocationID.x) : 0; }

#define FOR_OWN_COLUMNS(name, length) \
  for (int name = item_in_row() * LANES; name < (length); name += ITEMS_PER_ROW * LANES)

// Replaces the lanes from `count` on.
Vector keep_lanes(Vector value, int count, Vector other) {
  return mix(other, value, lessThan(ivec4(0, 1, 2, 3), ivec4(count)));
}

// Defines a function that combines all the lanes that work on a row, and gives each of them the result.
#if SUBGROUP_SUMS
#define subgroup_add_f32 subgroupAdd
#define subgroup_at_least_f32 subgroupMax
// For subgroups of any width, full or not.
#define DEFINE_ROW_REDUCTION(name, combine)                                         \
  Vector name(Vector value) {                                                       \
    value = combine(value.xzxz, value.ywyw);                                        \
    const float own = JOIN(subgroup_, combine)(combine(value.xxxx, value.yyyy).x);  \
    if (subgroupElect()) partials[gl_SubgroupID] = Vector(own);                     \
    barrier();                                                                      \
    value = partials[0];                                                            \
    for (uint i = 1; i < gl_NumSubgroups; ++i) value = combine(value, partials[i]); \
    barrier();                                                                      \
    return value;                                                                   \
  }
#else
#define DEFINE_ROW_REDUCTION(name, combine)                                                                 \
  Vector name(Vector value) {                                                                               \
    if (ITEMS_PER_ROW > 1) {                                                                                \
      const int local_id = item_in_row();                                                                   \
      partials[local_id] = value;                                                                           \
      UNROLL for (int reach = ITEMS_PER_ROW / 2; reach > 0; reach /= 2) {                                   \
        barrier();                                                                                          \
        if (local_id < reach) partials[local_id] = combine(partials[local_id], partials[local_id + reach]); \
      }                                                                                                     \
      barrier();                                                                                            \
      value = partials[0];                                                                                  \
      barrier();                                                                                            \
    }                                                                                                       \
    value = combine(value.xzxz, value.ywyw);                                                                \
    return combine(value.xxxx, value.yyyy);                                                                 \
  }
#endif

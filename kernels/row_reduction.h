// The work split of kernels that reduce whole rows: ITEMS_PER_ROW work-items take turns along one row.
// If there are several, they are a whole work-group, so they reach every barrier together.

#define item_in_row OWN(item_in_row)
#define keep_lanes OWN(keep_lanes)

#undef DECLARE_PARTIALS
#if SUBGROUP_SUMS
#define DECLARE_PARTIALS local float partials[ITEMS_PER_ROW]
#elif ITEMS_PER_ROW > 1
#define DECLARE_PARTIALS local Vector partials[ITEMS_PER_ROW]
#else
#define DECLARE_PARTIALS local Vector* partials = 0
#endif

INLINE int item_in_row() { return ITEMS_PER_ROW > 1 ? get_local_id(0) : 0; }

#define FOR_OWN_COLUMNS(name, length) \
  for (int name = item_in_row() * LANES; name < (length); name += ITEMS_PER_ROW * LANES)

// Replaces the lanes from `count` on.
INLINE Vector keep_lanes(Vector value, int count, Vector other) {
  return JOIN(select_, TYPE)(lane_numbers() < count, value, other);
}

// Defines a function that combines all the lanes that work on a row, and gives each of them the result.
#undef DEFINE_ROW_REDUCTION
#if SUBGROUP_SUMS
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define subgroup_add_f32 sub_group_reduce_add
#define subgroup_at_least_f32 sub_group_reduce_max
// For subgroups of any width, full or not.
#define DEFINE_ROW_REDUCTION(name, combine)                                                      \
  INLINE Vector name(local float* memory, Vector value) {                                        \
    UNROLL for (int count = LANES; count > 1; count /= 2) {                                      \
      value = combine((Vector)(value.even, value.even), (Vector)(value.odd, value.odd));         \
    }                                                                                            \
    const float own = JOIN(subgroup_, combine)(value.s0);                                        \
    if (get_sub_group_local_id() == 0) memory[get_sub_group_id()] = own;                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                \
    value = (Vector)(memory[0]);                                                                 \
    for (uint i = 1; i < get_num_sub_groups(); ++i) value = combine(value, (Vector)(memory[i])); \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                \
    return value;                                                                                \
  }
#else
#define DEFINE_ROW_REDUCTION(name, combine)                                                           \
  INLINE Vector name(local Vector* memory, Vector value) {                                            \
    if (ITEMS_PER_ROW > 1) {                                                                          \
      const int local_id = item_in_row();                                                             \
      memory[local_id] = value;                                                                       \
      for (int reach = ITEMS_PER_ROW / 2; reach > 0; reach /= 2) {                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
        if (local_id < reach) memory[local_id] = combine(memory[local_id], memory[local_id + reach]); \
      }                                                                                               \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                   \
      value = memory[0];                                                                              \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                   \
    }                                                                                                 \
    UNROLL for (int count = LANES; count > 1; count /= 2) {                                           \
      value = combine((Vector)(value.even, value.even), (Vector)(value.odd, value.odd));              \
    }                                                                                                 \
    return value;                                                                                     \
  }
#endif

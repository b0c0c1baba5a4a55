// The work split of kernels that combine whole rows: TEAM_SIZE work-items take turns along one row.
// A team of more than one is a whole work-group, so its members reach every barrier together.

#if TEAM_SIZE > 1
#define TEAM_MEMORY local Vector team_memory[TEAM_SIZE]
#else
#define TEAM_MEMORY local Vector* team_memory = 0
#endif

INLINE int team_member() { return TEAM_SIZE > 1 ? get_local_id(0) : 0; }

#define FOR_OWN_COLUMNS(name, length) \
  for (int name = team_member() * LANES; name < (length); name += TEAM_SIZE * LANES)

// Replaces the lanes from `count` on.
INLINE Vector keep_lanes(Vector value, int count, Vector other) {
  return JOIN(select_, TYPE)(lane_numbers() < count, value, other);
}

// Defines a function that combines all lanes of all members, and gives the result to each of them.
#define DEFINE_TEAM_FOLD(name, combine)                                                       \
  INLINE Vector name(local Vector* memory, Vector value) {                                    \
    if (TEAM_SIZE > 1) {                                                                      \
      const int member = team_member();                                                       \
      memory[member] = value;                                                                 \
      for (int reach = TEAM_SIZE / 2; reach > 0; reach /= 2) {                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                                         \
        if (member < reach) memory[member] = combine(memory[member], memory[member + reach]); \
      }                                                                                       \
      barrier(CLK_LOCAL_MEM_FENCE);                                                           \
      value = memory[0];                                                                      \
      barrier(CLK_LOCAL_MEM_FENCE);                                                           \
    }                                                                                         \
    UNROLL for (int count = LANES; count > 1; count /= 2) {                                   \
      value = combine((Vector)(value.even, value.even), (Vector)(value.odd, value.odd));      \
    }                                                                                         \
    return value;                                                                             \
  }

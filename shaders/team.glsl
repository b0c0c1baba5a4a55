// The work split of shaders that combine whole rows: TEAM_SIZE invocations take turns along one row.
// A team of more than one is a whole work-group, so its members reach every barrier together.

shared Vector team_memory[TEAM_SIZE];

int team_member() { return TEAM_SIZE > 1 ? int(gl_LocalInvocationID.x) : 0; }

#define FOR_OWN_COLUMNS(name, length) \
  for (int name = team_member() * LANES; name < (length); name += TEAM_SIZE * LANES)

// Replaces the lanes from `count` on.
Vector keep_lanes(Vector value, int count, Vector other) {
  return mix(other, value, lessThan(ivec4(0, 1, 2, 3), ivec4(count)));
}

// Defines a function that combines all lanes of all members, and gives the result to each of them.
#if SUBGROUP_SUMS
#define subgroup_add_f32 subgroupAdd
#define subgroup_at_least_f32 subgroupMax
// For subgroups of any width, full or not.
#define DEFINE_TEAM_FOLD(name, combine)                                                \
  Vector name(Vector value) {                                                          \
    value = combine(value.xzxz, value.ywyw);                                           \
    const float own = JOIN(subgroup_, combine)(combine(value.xxxx, value.yyyy).x);     \
    if (subgroupElect()) team_memory[gl_SubgroupID] = Vector(own);                     \
    barrier();                                                                         \
    value = team_memory[0];                                                            \
    for (uint i = 1; i < gl_NumSubgroups; ++i) value = combine(value, team_memory[i]); \
    barrier();                                                                         \
    return value;                                                                      \
  }
#else
#define DEFINE_TEAM_FOLD(name, combine)                                                                      \
  Vector name(Vector value) {                                                                                \
    if (TEAM_SIZE > 1) {                                                                                     \
      const int member = team_member();                                                                      \
      team_memory[member] = value;                                                                           \
      UNROLL for (int reach = TEAM_SIZE / 2; reach > 0; reach /= 2) {                                        \
        barrier();                                                                                           \
        if (member < reach) team_memory[member] = combine(team_memory[member], team_memory[member + reach]); \
      }                                                                                                      \
      barrier();                                                                                             \
      value = team_memory[0];                                                                                \
      barrier();                                                                                             \
    }                                                                                                        \
    value = combine(value.xzxz, value.ywyw);                                                                 \
    return combine(value.xxxx, value.yyyy);                                                                  \
  }
#endif

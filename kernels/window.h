// Where a sliding window lies in a channels-last volume. Without HAS_DEPTH the z axis compiles away.

#define Corner OWN(Corner)
#define corner_in_line OWN(corner_in_line)
#define corner_of OWN(corner_of)
#define within OWN(within)
#define line_is_inside OWN(line_is_inside)
#define tap_is_inside OWN(tap_is_inside)
#define tap_offset OWN(tap_offset)

typedef struct {
  int at;  // The offset of the first tap, which may lie in the padding.
  int z, y, x;
} Corner;

#define WINDOW_Z (HAS_DEPTH ? p.window_z : 1)

// `line` counts the output's lines through height, depth and batch.
INLINE Corner corner_in_line(const Params p, int line, int x) {
  Corner corner;
  corner.x = x * p.stride_x - p.pad_x;
  corner.y = POP_DIGIT(line, out_y) * p.stride_y - p.pad_y;
  corner.z = HAS_DEPTH ? POP_DIGIT(line, out_z) * p.stride_z - p.pad_z : 0;
  corner.at = line * p.pitch_n + corner.z * p.pitch_z + corner.y * p.pitch_y + corner.x * p.pitch_x;
  return corner;
}

INLINE Corner corner_of(const Params p, int pixel) {
  const int x = POP_DIGIT(pixel, out_x);
  return corner_in_line(p, pixel, x);
}

INLINE bool within(int position, int size) { return (uint)position < (uint)size; }

INLINE bool line_is_inside(const Params p, Corner corner, int z, int y) {
  return within(corner.y + y * p.dilation_y, p.in_y) &
         (!HAS_DEPTH || within(corner.z + z * p.dilation_z, p.in_z));
}

INLINE bool tap_is_inside(const Params p, Corner corner, int z, int y, int x) {
  return line_is_inside(p, corner, z, y) & within(corner.x + x * p.dilation_x, p.in_x);
}

INLINE int tap_offset(const Params p, int z, int y, int x) {
  return z * p.dilation_z * p.pitch_z + y * p.dilation_y * p.pitch_y + x * p.dilation_x * p.pitch_x;
}

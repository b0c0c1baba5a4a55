// Where a sliding window lies in a channels-last volume. Without HAS_DEPTH the z axis compiles away.

struct Corner {
  int at;  // The offset of the first tap, which may lie in the padding.
  int z, y, x;
};

#define WINDOW_Z (HAS_DEPTH == 1 ? p.window_z : 1)

// `line` counts the output's lines through height, depth and batch.
Corner corner_in_line(int line, int x) {
  Corner corner;
  corner.x = x * p.stride_x - p.pad_x;
  corner.y = POP_DIGIT(line, out_y) * p.stride_y - p.pad_y;
  corner.z = HAS_DEPTH == 1 ? POP_DIGIT(line, out_z) * p.stride_z - p.pad_z : 0;
  corner.at = line * p.pitch_n + corner.z * p.pitch_z + corner.y * p.pitch_y + corner.x * p.pitch_x;
  return corner;
}

Corner corner_of(int pixel) {
  const int x = POP_DIGIT(pixel, out_x);
  return corner_in_line(pixel, x);
}

bool within(int position, int size) { return uint(position) < uint(size); }

bool line_is_inside(Corner corner, int z, int y) {
  return all(bvec2(within(corner.y + y * p.dilation_y, p.in_y),
                   HAS_DEPTH == 0 || within(corner.z + z * p.dilation_z, p.in_z)));
}

bool tap_is_inside(Corner corner, int z, int y, int x) {
  return all(bvec2(line_is_inside(corner, z, y), within(corner.x + x * p.dilation_x, p.in_x)));
}

int tap_offset(int z, int y, int x) {
  return z * p.dilation_z * p.pitch_z + y * p.dilation_y * p.pitch_y + x * p.dilation_x * p.pitch_x;
}

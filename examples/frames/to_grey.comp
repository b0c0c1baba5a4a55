#version 450
// The app's filter: turns RGBA pixels into the floats that the model takes.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Frame { uint pixels[]; };
layout(binding = 1) writeonly buffer Grey { float grey[]; };

void main() {
  const uint i = gl_GlobalInvocationID.x;
  grey[i] = dot(unpackUnorm4x8(pixels[i]).rgb, vec3(0.299, 0.587, 0.114));
}

#version 450
// The app's use of the model's result: counts the pixels that lie on an edge.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Edges { float edges[]; };
layout(binding = 1) buffer Count { uint count; };

void main() {
  if (edges[gl_GlobalInvocationID.x] > 0.5) atomicAdd(count, 1);
}

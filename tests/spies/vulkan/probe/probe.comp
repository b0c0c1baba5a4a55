#version 450
// Fills in each Row of probe.hpp from its a, b and c. The build defines one variant's name.
#extension GL_EXT_spirv_intrinsics : require
#extension GL_ARB_gpu_shader_int64 : enable

#ifdef WIDE
layout(local_size_x = 1024) in;
#else
layout(local_size_x = 1) in;
#endif

struct Row {
  float a, b, c;
  float quotient, product, fused, negated, halved, is_nan, is_inf, is_less;
  float sqrt, exp, exp2, log, log2, sin, cos, atan, tanh, pow;
};
layout(binding = 0) buffer Rows { Row rows[]; };

#ifdef SHARING
shared vec4 twenty_kib[1280];
#endif

#ifdef PRESERVING
// SignedZeroInfNanPreserve, for 32 bits.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);
#endif

void main() {
  Row row = rows[gl_GlobalInvocationID.x];
  const float a = row.a, b = row.b;
#if defined(DOUBLES)
  row.quotient = float(floor(double(a) / double(b)));
#elif defined(LONGS)
  row.product = float(int64_t(a) * int64_t(b));
#elif defined(SHARING)
  row.product = twenty_kib[int(a)].x;
#else
  row.quotient = (vec2(a, b) / b).x;
  row.product = a * b;
  row.fused = fma(a, b, row.c);
  row.negated = -a;
  row.halved = unpackHalf2x16(packHalf2x16(vec2(a))).x;
  row.is_nan = float(isnan(a));
  row.is_inf = float(isinf(a));
  row.is_less = float(a < b);
  row.sqrt = sqrt(a);
  row.exp = exp(vec4(a)).w;
  row.exp2 = exp2(a);
  row.log = log(a);
  row.log2 = log2(a);
  row.sin = sin(a);
  row.cos = cos(a);
  row.atan = atan(a);
  row.tanh = tanh(a);
  row.pow = pow(a, b);
#endif
  rows[gl_GlobalInvocationID.x] = row;
}

#pragma once

#include <hwy/detect_compiler_arch.h>

// Which instruction sets Highway compiles for.
#if HWY_ARCH_ARM
// Every 64-bit Arm has NEON. SVE will not do, since arrays of accumulators need vectors of a known size.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#elif HWY_COMPILER_MSVC
// AVX3_DL needs inline assembly.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS (~(HWY_AVX3_DL | HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#define HWY_WANT_AVX3_DL
#endif

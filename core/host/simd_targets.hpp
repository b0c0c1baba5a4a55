#pragma once

// Which instruction sets Highway compiles for. Arrays of accumulators need vectors whose size is known at
// compile time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_WANT_AVX3_DL

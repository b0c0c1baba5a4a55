/* An OpenCL library that crashes as soon as it is asked for anything. */
__declspec(dllexport) int clGetPlatformIDs(void) { return *(volatile int*)0; }

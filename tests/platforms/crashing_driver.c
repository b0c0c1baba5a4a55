/* An OpenCL library that crashes in the first function that anygpu looks for. */
__declspec(dllexport) void enableOpenCL(void) { *(volatile int*)0 = 0; }

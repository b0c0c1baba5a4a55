// Stands for the OpenCL library of a Pixel phone, which has no OpenCL symbols until it is enabled.
#include <dlfcn.h>

namespace {

void* loader = nullptr;

}  // namespace

extern "C" void enableOpenCL() { loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL); }
extern "C" void* loadOpenCLPointer(const char* name) { return loader ? dlsym(loader, name) : nullptr; }

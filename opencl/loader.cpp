// Linux has an ICD loader. Android has only the vendor's library, under one of several names.
#include "loader.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "base/fail.hpp"

namespace anygpu::detail::opencl {
namespace {

constexpr int flags = RTLD_NOW | RTLD_LOCAL;

std::vector<const char*> library_names() {
  if (const char* chosen = std::getenv("ANYGPU_OPENCL_LIBRARY"); chosen && *chosen) return {chosen};
  return {
      "libOpenCL.so.1",  "libOpenCL.so", "libOpenCL-pixel.so",         "libOpenCL-car.so",
      "libGLES_mali.so", "libmali.so",   "/vendor/lib64/libOpenCL.so", "/vendor/lib64/egl/libGLES_mali.so"};
}

template <class Function>
Function* symbol(void* library, const char* name) {
  return library ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
}

struct Library {
  void* handle;
  void* (*look_up)(const char*);  ///< Pixel phones give out their functions through this.

  void* find(const char* name) const { return look_up ? look_up(name) : dlsym(handle, name); }
};

Library open_library() {
  // Android lets an app reach some vendors' libraries only through this.
  const auto open_vendors =
      symbol<void*(const char*, int)>(dlopen("libvndksupport.so", flags), "android_load_sphal_library");
  std::string first_reason;
  for (const char* name : library_names()) {
    void* handle = dlopen(name, flags);
    if (first_reason.empty())
      first_reason = handle ? fmt::format("{} has no OpenCL functions", name) : dlerror();
    if (!handle && open_vendors) handle = open_vendors(name, flags);
    if (!handle) continue;
    if (const auto enable = symbol<void()>(handle, "enableOpenCL")) enable();
    const Library library{handle, symbol<void*(const char*)>(handle, "loadOpenCLPointer")};
    if (library.find("clGetPlatformIDs")) return library;
  }
  fail<DeviceError>("no OpenCL loader is installed ({})", first_reason);
}

}  // namespace

void* find_function(const char* name) {
  static const Library library = open_library();
  return library.find(name);
}

}  // namespace anygpu::detail::opencl

// Linux and Windows have an ICD loader. Android has only the vendor's library, under one of several names.
#include "loader.hpp"

#include <vector>

#include "base/fail.hpp"
#include "os/environment.hpp"
#include "os/shared_library.hpp"

namespace anygpu::detail::opencl {
namespace {

std::vector<std::string> library_names() {
  if (const std::string chosen = os::environment("ANYGPU_OPENCL_LIBRARY").value_or(""); !chosen.empty())
    return {chosen};
#ifdef _WIN32
  return {"OpenCL.dll"};
#else
  return {
      "libOpenCL.so.1",  "libOpenCL.so", "libOpenCL-pixel.so",         "libOpenCL-car.so",
      "libGLES_mali.so", "libmali.so",   "/vendor/lib64/libOpenCL.so", "/vendor/lib64/egl/libGLES_mali.so"};
#endif
}

struct Library {
  os::SharedLibrary file;
  void* (*look_up)(const char*);  ///< Pixel phones give out their functions through this.

  void* find(const char* name) const { return look_up ? look_up(name) : file.symbol(name); }
};

Library open_library() {
  std::string first_reason;
  for (const std::string& name : library_names()) {
    const os::SharedLibrary file = os::SharedLibrary::of_vendor(name.c_str());
    if (first_reason.empty())
      first_reason = file.is_loaded() ? fmt::format("{} has no OpenCL functions", name) : file.failure();
    if (const auto enable = file.function<void()>("enableOpenCL")) enable();
    Library library{file, file.function<void*(const char*)>("loadOpenCLPointer")};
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

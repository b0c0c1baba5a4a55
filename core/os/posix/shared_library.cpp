#include "os/shared_library.hpp"

#include <dlfcn.h>

namespace anygpu::detail::os {

constexpr int load_flags = RTLD_NOW | RTLD_LOCAL;

SharedLibrary::SharedLibrary(const char* name)
    : handle_(dlopen(name, load_flags)), failure_(handle_ ? "" : dlerror()) {}

SharedLibrary SharedLibrary::of_vendor(const char* name) {
  static const auto load_on_android =
      SharedLibrary("libvndksupport.so").function<void*(const char*, int)>("android_load_sphal_library");
  SharedLibrary library(name);
  if (!library.is_loaded() && load_on_android) library.handle_ = load_on_android(name, load_flags);
  return library;
}

void* SharedLibrary::symbol(const char* name) const { return handle_ ? dlsym(handle_, name) : nullptr; }

}  // namespace anygpu::detail::os

#pragma once

#include <string>

namespace anygpu::detail::os {

/// A library that is loaded at run time. It is never unloaded, since drivers leave threads and handlers
/// behind.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name);

  /// Also asks Android's loader, which alone may open some vendors' libraries for an app.
  static SharedLibrary of_vendor(const char* name);

  bool is_loaded() const { return handle_ != nullptr; }
  /// The system's reason why it is not loaded.
  const std::string& failure() const { return failure_; }

  /// Null if the library lacks the symbol or is not loaded.
  void* symbol(const char* name) const;

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* handle_;
  std::string failure_;
};

}  // namespace anygpu::detail::os
